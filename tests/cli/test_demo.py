"""The whole path, as `trapline demo` runs it."""

import json
import re
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager, suppress

import httpx
import pytest
from benchmarks.fleet.rig import wait_until


@contextmanager
def started(*arguments):
    command = [sys.executable, "-m", "trapline.cli", "demo", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def once(trapline, *arguments):
    result = trapline("demo", "--once", *arguments)
    assert (result.returncode, result.stderr) == (0, "")
    traps = json.loads(result.stdout)
    assert all(ends["trap"] == ends["server"] for ends in traps.values())
    return {name: ends["server"] for name, ends in traps.items()}


def captures_in(pattern, folder, query):
    """0 while there is no database."""
    counts = []
    for path in folder.glob(pattern):
        with (
            suppress(sqlite3.Error),
            closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as db,
        ):
            counts.append(db.execute(query).fetchone()[0])
    return max(counts, default=0)


def test_a_demo_that_is_killed_resumes_to_the_counts_of_an_undisturbed_one(trapline, tmp_path):
    calm, killed = tmp_path / "calm", tmp_path / "killed"
    right = once(trapline, "--data", calm)
    assert len(right) == 3 and all(summary["individuals"] for summary in right.values())
    assert {"cards", "nights", "net"} <= {key for summary in right.values() for key in summary}

    (killed / "demo").mkdir(parents=True)
    (killed / "demo/opened").write_bytes((calm / "demo/opened").read_bytes())
    on_trap = "SELECT count(*) FROM record WHERE kind = 'capture'"
    for moment in (
        lambda: captures_in("demo/woodland/data/store/store.sqlite", killed, on_trap) > 25,
        lambda: captures_in("trapline.sqlite", killed, "SELECT count(*) FROM capture"),
    ):
        with started("--once", "--data", killed):
            wait_until(moment, 600)
    assert once(trapline, "--data", killed) == right


def test_real_photos_are_counted_once_and_shown_behind_the_link(trapline, real_data, tmp_path):
    options = "--photos", real_data / "sticky-pi/pair", "--mode", "sticky", "--data", tmp_path
    (summary,) = once(trapline, *options).values()
    assert summary["frames_used"] == 2
    assert summary["cards"][0]["already_there"] > 0.7 * summary["individuals"] > 3

    with (
        started(*options, "--port", 0) as demo,
        httpx.Client(timeout=120, trust_env=False) as client,
    ):
        link = re.search(r"(http://127.0.0.1:\d+)/\S+", demo.stdout.readline())
        assert client.get(f"{link[1]}/api/traps").status_code == 401
        assert "pair" in client.get(link[0], follow_redirects=True).text
        page = client.get(f"{link[1]}/traps/1").text
        pictures = set(re.findall(r"/images/[0-9a-f]{64}", page))
        assert len(pictures) > 1
        assert client.get(link[1] + pictures.pop()).headers["content-type"] == "image/jpeg"
        demo.send_signal(signal.SIGINT)
        assert demo.wait(120) == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--photos", "."], "--mode"),
        (["--photos", ".", "--mode", "moth"], "holds no photo"),
        (["--data", "."], "holds a real server"),
    ],
)
def test_a_mistake_gets_one_line(trapline, tmp_path, arguments, cause):
    (tmp_path / "server.toml").touch()
    result = trapline("demo", "--once", *arguments, cwd=tmp_path)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert cause in result.stderr

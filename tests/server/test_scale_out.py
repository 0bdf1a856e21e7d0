"""Several processes on one PostgreSQL, and the files that deploy them."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import UTC, timedelta
from itertools import pairwise
from pathlib import Path

import pytest
import yaml
from benchmarks.fleet import season
from benchmarks.fleet.rig import configure, drain, images_named, link_of, rows_of, wait_until
from benchmarks.fleet.services import find_tool
from benchmarks.fleet.victims import Victim, run_ingest
from sqlmodel import func, select

from trapline.device.store.store import Store
from trapline.server.context import Server
from trapline.server.imports.intake import Intake, take_in
from trapline.server.imports.orders import count_now
from trapline.server.imports.tables import Counting
from trapline.server.imports.targets import open_target
from trapline.server.jobs import Job, working
from trapline.server.records import summary_of
from trapline.server.serving import Part, serving
from trapline.server.settings import ServerSettings
from trapline.server.sync.enrolment import enrol
from trapline.server.sync.tables import Ledger
from trapline.server.traps import trap_named
from trapline.shared.folders import list_photos
from trapline.shared.series import Count, photo_frames
from trapline.shared.settings.counting import CountingSettings
from trapline.shared.settings.site import Site
from trapline.shared.simulation.scenes import scene_for
from trapline.shared.summary import summarise
from trapline.shared.vision.picture import encode_jpeg

DEPLOY = Path(__file__).parents[2] / "deploy/server"


@pytest.fixture
def cluster(tmp_path, new_postgres_database):
    data = configure(tmp_path / "server", database=new_postgres_database(), workers=True)
    with Server.open(data) as server:
        yield server


def test_ingest_processes_share_the_traps_and_one_may_be_killed(cluster, tmp_path):
    def commits_by_process():
        with cluster.database.read() as session:
            return session.exec(select(func.sum(Ledger.number)).group_by(Ledger.run)).all()

    keys, killed = [enrol(cluster, name) for name in "abc"], threading.Event()

    def trap(key):
        with closing(Store(tmp_path / key.trap)) as store, closing(link_of(store, key, 2)) as link:
            number, steps_left = 0, 3
            while steps_left:
                season.live(store, key.trap, number := number + 1)
                drain(link)
                steps_left -= killed.is_set()
        return number

    with serving(cluster, [Part.BROKER]), ExitStack() as stack, ThreadPoolExecutor() as threads:
        stack.callback(killed.set)
        first, second = (Victim(run_ingest, cluster.data) for _ in range(2))
        stack.callback(second.kill)
        lives = [threads.submit(trap, key) for key in keys]
        try:
            wait_until(lambda: sum(commits > 2 for commits in commits_by_process()) == 2)
        finally:
            first.kill()
            killed.set()
        for key, life in zip(keys, lives, strict=True):
            captures, rows = life.result(), rows_of(cluster, key.trap)
            assert [row["number"] for row in rows["capture"]] == list(range(1, captures + 1))
            assert len(rows["individual"]) == captures // 3
            assert images_named(rows) <= set(cluster.images)


# The worker takes one frame in each step, and dies while it counts the fourth.
_DYING_WORKER = """
import functools, itertools, os
from trapline.cli.main import main
from trapline.server.imports import worker
from trapline.shared.pipeline import Pipeline
frames, process = itertools.count(1), Pipeline.process
Pipeline.process = lambda *a: process(*a) if next(frames) < 4 else os.kill(os.getpid(), 9)
worker.Worker = functools.partial(worker.Worker, step_s=0)
main()
"""


def test_a_worker_killed_in_an_import_loses_and_doubles_nothing(cluster, tmp_path):
    scene = scene_for("sticky", 1, season.START)
    (folder := tmp_path / "photos").mkdir()
    for hours in range(0, 21, 3):
        taken = season.START + timedelta(hours=hours)
        (folder / f"{taken:%Y%m%d%H%M%S}.jpg").write_bytes(encode_jpeg(scene.render(taken)))
    photos, site = list_photos(folder, UTC).photos, Site(timezone="UTC")
    target = open_target(cluster, "card", "sticky", site, CountingSettings())
    list(take_in(cluster, target, photos, Intake()))
    count_now(cluster, target)

    def counting():
        with cluster.database.read() as session:
            return session.get_one(Counting, target.series_id)

    work = "worker", "--job", "import", "--data", cluster.data
    dying = subprocess.run([sys.executable, "-c", _DYING_WORKER, *work], timeout=600)
    assert dying.returncode == -signal.SIGKILL
    assert 0 < counting().done < len(photos)
    with subprocess.Popen([sys.executable, "-m", "trapline.cli", *work]) as worker:
        try:
            wait_until(lambda: counting().due is None, 600, every_s=0.3)
        finally:
            worker.terminate()
    assert worker.returncode == 0

    count = Count("sticky")
    count.add_series(photo_frames(photos))
    right = summarise("sticky", count.captures.values(), count.individuals, UTC)
    with cluster.database.read() as session:
        assert summary_of(session, trap_named(session, "card")) == right
    assert right["individuals"] > 4


def test_periodic_work_runs_once_however_many_servers_there_are(server, monkeypatch):
    runs = []
    monkeypatch.setattr(
        "pkgutil.resolve_name", lambda _: lambda _: lambda: runs.append(time.monotonic())
    )
    job = Job("tick", "", pause_s=0.3)
    with Server.open(server.data) as second, working(server, [job]), working(second, [job]):
        wait_until(lambda: len(runs) >= 4)
    assert min(later - earlier for earlier, later in pairwise(runs[:4])) >= job.pause_s


def test_a_worker_on_sqlite_says_why_not(trapline, tmp_path):
    Server.open(tmp_path).close()
    result = trapline("worker", "--data", tmp_path)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "need PostgreSQL" in result.stderr


def test_the_systemd_units_are_sound(tmp_path, needs):
    needs(shutil.which("systemd-analyze"), "systemd")
    units = [*DEPLOY.glob("*.service"), *DEPLOY.glob("*.timer")]
    for unit in units:
        installed = unit.read_text().replace("/opt/trapline/bin", str(Path(sys.executable).parent))
        (tmp_path / unit.name).write_text(installed)
    check = ["systemd-analyze", "verify", "--recursive-errors=no"]
    subprocess.run([*check, *(tmp_path / unit.name for unit in units)], check=True)


def test_the_compose_file_is_valid_and_so_are_the_settings_in_it(needs):
    needs(compose := find_tool("docker-compose"), "Docker Compose")
    command = [compose, "--file", DEPLOY / "compose.yaml", "--env-file", os.devnull, "config"]
    env = {"ADDRESS": "traps.example.org", "DATABASE_PASSWORD": "a", "IMAGES_PASSWORD": "b"}
    stack = yaml.safe_load(subprocess.run(command, env=env, capture_output=True, check=True).stdout)

    settings = ServerSettings.model_validate(tomllib.loads(stack["configs"]["settings"]["content"]))
    assert settings.broker.address in stack["services"]["broker"]["networks"]["default"]["aliases"]
    published = {p["published"] for s in stack["services"].values() for p in s.get("ports", ())}
    assert published == {"80", "443", str(settings.broker.port)}
    del env["DATABASE_PASSWORD"]  # there is no default
    assert subprocess.run(command, env=env, capture_output=True).returncode


def test_the_image_s_build_is_given_all_that_the_wheel_needs():
    root = DEPLOY.parents[1]
    lines = (DEPLOY / "Dockerfile.dockerignore").read_text().splitlines()
    given = {path for line in lines if line.startswith("!") for path in root.glob(line[1:])}
    project = tomllib.loads((root / "pyproject.toml").read_text())
    wheel = project["tool"]["hatch"]["build"]["targets"]["wheel"]
    needed = project["project"]["readme"], *wheel["packages"], *wheel["force-include"]
    assert {root / name for name in needed} <= given

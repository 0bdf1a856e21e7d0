"""From a fresh server to a trap connected over TLS, by the commands that docs/fleet.md gives."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from benchmarks.fleet.rig import free_ports, rows_of, write_settings
from typer.testing import CliRunner

from trapline.cli.app import app
from trapline.server.broker.mosquitto import find_mosquitto
from trapline.server.context import Server
from trapline.server.sync.enrolment import trap_secrets
from trapline.shared.errors import UserError

DATA = Path("trapline-data")


@pytest.fixture
def run(tmp_path, monkeypatch):
    """In this process, which spares each command its imports."""
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(app, line.split(), catch_exceptions=False).stdout


def keys_in(data):
    with Server.open(data) as server, server.database.read() as session:
        return trap_secrets(session)


def test_enrol_serve_run_and_push(run, trapline, needs):
    needs(find_mosquitto(), "Mosquitto")
    port, local_port = free_ports(2)
    write_settings(DATA, broker={"listen": "127.0.0.1", "port": port, "local_port": local_port})
    run("enrol orchard-3 --address 127.0.0.1 --group kent")
    key = Path("orchard-3.trapline.json")
    assert key.stat().st_mode & 0o077 == 0
    assert "CERTIFICATE" in json.loads(key.read_text())["authority"]
    Path("trap.toml").write_text(
        f'mode = "sticky"\ncamera.kind = "simulated"\nserver.credentials = "{key}"\n'
    )
    assert "wanted" in run("push kent --new-card")

    serve = [sys.executable, "-m", "trapline.cli", "serve", "--only", "broker", "--only", "ingest"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert "with TLS" in server.stdout.readline()
            assert trapline("run", "--once").returncode == 0
        finally:
            server.terminate()
    assert server.returncode == 0
    assert "applied" in run("push orchard-3")
    with Server.open(DATA) as opened:
        assert len(rows_of(opened, "orchard-3")["capture"]) == 1


def test_a_trap_enrolled_after_the_backup_is_let_in_with_the_key_that_it_holds(run):
    run("enrol early --usb-only")
    run("backup safe")
    run("enrol late --usb-only")
    run("restore safe --data new")
    run("enrol late --key late.trapline.json --data new")
    assert keys_in(Path("new")) == keys_in(DATA)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("enrol ../up", "cannot name a trap"),
        ("enrol A --out other.json", "already"),
        ("enrol b --address host:8883", "not a host name"),
        ("enrol b --key a.trapline.json", "the key of a"),
        ("revoke b", "no trap named b"),
        ("push b --new-card", "no enrolled trap or group"),
        ("collect nowhere", "is not a folder"),
        ("backup safe --data nowhere", "holds no trapline server"),
    ],
)
def test_a_mistake_is_named(run, line, cause):
    run("enrol a --usb-only")
    with pytest.raises(UserError, match=cause):
        run(line)

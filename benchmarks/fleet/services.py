"""A real PostgreSQL and a real S3-compatible server, on loopback, for a `with` block."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

from benchmarks.fleet.rig import LOOPBACK, free_ports, wait_until


def find_postgres():
    """The folder of its programs, which Debian keeps off the path."""
    if initdb := shutil.which("initdb"):
        return Path(initdb).parent
    return max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)


class Postgres:
    def __init__(self, port, password):
        self._address = f"postgresql://trapline:{password}@{LOOPBACK}:{port}"

    def new_database(self, template="template0"):
        """Its URL."""
        name = f"trapline_{secrets.token_hex(4)}"
        self.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return f"{self._address}/{name}"

    def execute(self, statement):
        import psycopg

        with psycopg.connect(f"{self._address}/postgres", autocommit=True) as connection:
            connection.execute(statement)

    def is_ready(self):
        import psycopg

        with suppress(psycopg.OperationalError):
            self.execute("SELECT 1")
            return True
        return False


@contextmanager
def running_postgres(*, durable):
    programs, (port,), password = find_postgres(), free_ports(1), secrets.token_hex(8)
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(password)
        if user:
            shutil.chown(folder, user)
        quietly = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL}
        options = "--auth=md5 --pwfile=password --encoding=UTF8 --locale=C.UTF-8 --no-sync"
        initdb = [programs / "initdb", "-D", "data", "-U", "trapline", *options.split()]
        subprocess.run(initdb, check=True, **quietly)
        settings = f"-h {LOOPBACK} -p {port} -k {folder} -c log_min_messages=panic"
        command = [programs / "postgres", "-D", "data", *settings.split()]
        with subprocess.Popen(command + ([] if durable else ["-F"]), **quietly) as process:
            try:
                wait_until((postgres := Postgres(port, password)).is_ready)
                yield postgres
            finally:
                process.send_signal(signal.SIGQUIT)


def find_tool(name):
    """On the path, or where `.ci/run` installs it."""
    return shutil.which(name) or shutil.which(name, path=Path(__file__).parents[2] / ".tools/bin")


@contextmanager
def running_s3():
    """Gives the `image_options` that reach it."""
    parts = [
        f"{part}.port{kind}"
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    ]
    ports = dict(zip(parts, free_ports(len(parts)), strict=True))
    options = {"key": "trapline", "secret": secrets.token_hex(16)}
    keys = {"AWS_ACCESS_KEY_ID": options["key"], "AWS_SECRET_ACCESS_KEY": options["secret"]}
    command = [
        *(find_tool("weed"), "server", "-dir=.", f"-ip={LOOPBACK}", f"-ip.bind={LOOPBACK}", "-s3"),
        *("-master.telemetry=false", "-master.raftHashicorp", "-master.volumeSizeLimitMB=64"),
        *("-s3.port.iceberg=0", "-volume.minFreeSpace=0", "-volume.max=32"),
        *(f"-{part}={port}" for part, port in ports.items()),
    ]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            command, cwd=folder, env=os.environ | keys, stderr=subprocess.DEVNULL
        ) as process,
    ):
        try:
            wait_until(lambda: _listens(ports["s3.port"]))
            endpoint = f"http://{LOOPBACK}:{ports['s3.port']}"
            yield options | {
                "endpoint_url": endpoint,
                "client_kwargs": {"region_name": "us-east-1"},
            }
        finally:
            process.kill()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0

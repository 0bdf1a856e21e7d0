import shutil
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from benchmarks.fleet.rig import write_settings
from benchmarks.fleet.services import find_postgres, running_postgres
from fastapi.testclient import TestClient

from trapline.server.access.accounts import add_user, find_user
from trapline.server.access.links import login_link
from trapline.server.context import Server
from trapline.server.database import Database
from trapline.server.web.app import create_app
from trapline.server.web.gate import SESSION_COOKIE, csrf_token


class Clock:
    def __init__(self):
        self.now = datetime(2026, 7, 1, 12, tzinfo=UTC)

    def __call__(self):
        return self.now

    def advance(self, **span):
        self.now += timedelta(**span)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture(scope="session")
def new_postgres_database(needs):
    """Gives the URL of a fresh database, on a PostgreSQL that the tests start."""
    needs(find_postgres(), "PostgreSQL")
    with running_postgres(durable=False) as postgres:
        template = postgres.new_database()
        with closing(Database(template)) as database:
            database.migrate()
        yield lambda: postgres.new_database(template.rpartition("/")[2])


@pytest.fixture(scope="session")
def new_data_folder(request, tmp_path_factory):
    """Makes a server's folder, whose database is SQLite or, with --postgres, PostgreSQL."""
    if request.config.getoption("--postgres"):
        new_database = request.getfixturevalue("new_postgres_database")
        return lambda data: write_settings(data, database=new_database())
    empty = tmp_path_factory.mktemp("empty")
    Server.open(empty).close()  # copying it is much quicker than migrating
    return lambda data: shutil.copytree(empty, data, dirs_exist_ok=True)


@pytest.fixture
def server(tmp_path, clock, new_data_folder):
    with Server.open(new_data_folder(tmp_path / "server"), clock=clock) as opened:
        yield opened


@pytest.fixture
def app(server):
    return create_app(server)


@pytest.fixture
def client_as(server, app):
    """Gives a client that is logged in with a role, as a user named after it."""

    def log_in(role):
        with server.database.write() as db:
            if find_user(db, role) is None:
                add_user(db, role, role)
        client = TestClient(app)
        client.get(login_link(server, "", role), follow_redirects=False)
        client.headers["x-csrf-token"] = csrf_token(client.cookies[SESSION_COOKIE])
        return client

    return log_in


@pytest.fixture
def client(client_as):
    return client_as("admin")

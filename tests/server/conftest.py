from datetime import UTC, datetime, timedelta

import pytest
from fastapi.testclient import TestClient

from trapline.server.access.accounts import add_user, find_user
from trapline.server.access.links import login_link
from trapline.server.context import Server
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


@pytest.fixture
def server(tmp_path, clock):
    with Server.open(tmp_path / "server", clock=clock) as opened:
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

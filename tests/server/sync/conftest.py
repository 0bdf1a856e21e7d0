from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from benchmarks.fleet import season
from benchmarks.fleet.rig import Relay, configure, drain, ingesting, link_of, rows_of
from sqlmodel import select

from trapline import weights
from trapline.device.store.store import Store
from trapline.server.broker.mosquitto import find_mosquitto
from trapline.server.context import Server
from trapline.server.sync.enrolment import enrol
from trapline.server.sync.tables import SetAside
from trapline.server.traps import trap_named
from trapline.shared.bundle import Bundle


class FieldTrap:
    """A trap's store and link, with a made-up season in place of its camera."""

    def __init__(self, stack, folder, key):
        self._stack, self.folder, self.key, self.name = stack, folder, key, key.trap
        self.store = stack.enter_context(closing(Store(folder)))

    def live(self, until, seed=None, frame_bytes=0):
        season.live(self.store, seed or self.name, until, frame_bytes, at_once=1000)
        return self

    def link(self, key=None, **options):
        return self._stack.enter_context(closing(link_of(self.store, key or self.key, **options)))

    def sync(self):
        with closing(link_of(self.store, self.key)) as link:
            drain(link)
        return self

    def backlog(self):
        hello = self.store.outbox.hello()
        return hello.backlog_records, hello.backlog_bytes


class Fleet:
    def __init__(self, stack, folder, server):
        self._stack, self._folder, self.server = stack, folder, server
        self._running = stack.enter_context(ExitStack())

    def start(self):
        """Mosquitto, with TLS, and ingest."""
        self.running = self._running.enter_context(ingesting(self.server))
        return self

    def stop(self):
        self._running.close()

    def trap(self, name="north", group=""):
        return self.card(name, enrol(self.server, name, group))

    def card(self, folder, key):
        return FieldTrap(self._stack, self._folder / folder, key)

    def relay(self):
        return self._stack.enter_context(closing(Relay(self.server.settings.broker.port)))

    def rows(self, name="north"):
        return rows_of(self.server, name)

    def row_of(self, name="north"):
        with self.server.database.read() as session:
            return trap_named(session, name)

    def reasons(self):
        with self.server.database.read() as session:
            return "\n".join(session.exec(select(SetAside.reason)))


@pytest.fixture
def offline(tmp_path, new_data_folder, clock):
    """A fleet whose broker is not running."""
    data = configure(new_data_folder(tmp_path / "server"))
    with Server.open(data, clock=clock) as server, ExitStack() as stack:
        yield Fleet(stack, tmp_path, server)


@pytest.fixture
def fleet(offline, needs):
    needs(find_mosquitto(), "Mosquitto")
    return offline


@pytest.fixture(scope="session")
def detector():
    """A packed model, as it is pushed."""
    return Bundle.load(Path(weights.__file__).parent / "sticky-detector").pack()

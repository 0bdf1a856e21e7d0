"""The demo's server with its traps, each trap in a thread."""

import threading
import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import typer
from msgspec.structs import replace
from sqlmodel import select

from trapline.cli.demo.cast import Roles
from trapline.cli.demo.trap import DemoTrap
from trapline.cli.output import print_json, warn
from trapline.server.access.links import login_link
from trapline.server.context import Server, holds_server
from trapline.server.ports import is_free
from trapline.server.records import summary_of
from trapline.server.serving import Part, Running, serving
from trapline.server.sync.enrolment import credentials_for, enrol, trap_secrets
from trapline.server.tables import Trap
from trapline.server.traps import trap_named
from trapline.shared.errors import UserError
from trapline.shared.files import write_atomically

_FOLDER = "demo"
_LONGEST_START_S = 30  # then the link is shown, and the dashboard fills while it is open
_GLANCE_S = 0.1


def run_once(data: Path, roles: Roles, stopped: threading.Event) -> None:
    with _demo(data, roles, (Part.BROKER, Part.INGEST), None, stopped) as demo:
        demo.start([partial(trap.catch_up, demo.opened) for trap in demo.traps])
        if not demo.wait_for(demo.is_caught_up):
            raise typer.Abort
        with demo.server.database.read() as session:
            held = {name: summary_of(session, trap_named(session, name)) for name in roles}
        print_json({t.name: {"trap": t.summary(), "server": held[t.name]} for t in demo.traps})


def run_until_stopped(data: Path, roles: Roles, port: int | None, stopped: threading.Event) -> None:
    with _demo(data, roles, set(Part) - {Part.WORK}, port, stopped) as demo:
        warn(f"counting the insects of {', '.join(roles)}…", label="note")
        demo.start([trap.live for trap in demo.traps])
        deadline = time.monotonic() + _LONGEST_START_S
        if demo.wait_for(lambda: demo.is_caught_up() or time.monotonic() > deadline):
            print(f"Open this link to log in: {login_link(demo.server, str(demo.running.url))}")
            print("Press Ctrl+C to stop.", flush=True)
            with serving(demo.server, [Part.WORK]):  # only now, or it would slow the start
                demo.wait_for(lambda: False)


@dataclass
class _Demo:
    server: Server
    running: Running
    opened: datetime
    traps: list[DemoTrap]
    stopped: threading.Event
    pool: ThreadPoolExecutor
    lives: tuple[Future[None], ...] = ()

    def start(self, lives: list[Callable[[], None]]) -> None:
        self.lives = tuple(map(self.pool.submit, lives))

    def is_caught_up(self) -> bool:
        return all(trap.caught_up.is_set() for trap in self.traps)

    def wait_for(self, condition: Callable[[], bool]) -> bool:
        """False if the demo is stopped first. Whatever ends a trap is raised here."""
        while not self.stopped.wait(_GLANCE_S):
            for life in self.lives:
                if life.done():
                    life.result()
            if condition():
                return True
        return False


@contextmanager
def _demo(
    data: Path, roles: Roles, parts: Collection[Part], port: int | None, stopped: threading.Event
) -> Iterator[_Demo]:
    opened = _first_opened(data)
    with ExitStack() as stack:
        server = stack.enter_context(Server.open(data))
        if port is None and not is_free(server.settings.host, server.settings.port):
            port = 0
        running = stack.enter_context(serving(server, parts, port=port, broker_port=0))
        running.subscribed.wait(_LONGEST_START_S)
        traps = []
        for name, table in roles.items():
            credentials = credentials_for(server, name, _secret_of(server, name), usb_only=False)
            credentials = replace(credentials, port=running.broker_port)
            traps.append(DemoTrap(server.data / _FOLDER / name, table, credentials, opened))
        pool = stack.enter_context(ThreadPoolExecutor(len(traps)))
        for trap in traps:
            stack.callback(trap.stop)
        yield _Demo(server, running, opened, traps, stopped, pool)


def _first_opened(data: Path) -> datetime:
    note = data / _FOLDER / "opened"
    if not note.exists():
        if holds_server(data):
            raise UserError(f"{data} holds a real server; give the demo a folder of its own")
        data.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(note, datetime.now(UTC).isoformat().encode())
    return datetime.fromisoformat(note.read_text())


def _secret_of(server: Server, name: str) -> str:
    with server.database.read() as session:
        secret = trap_secrets(session, name).get(name)
        known = session.exec(select(Trap).where(Trap.name == name)).first()
    return secret or enrol(server, name, "demo", replace=bool(known)).secret

"""`trapline serve` and `worker`."""

import logging
import os
import signal
import sys
import threading
from typing import Annotated, NoReturn

import typer

from trapline.cli.options import DEFAULT_DATA, DataFolder
from trapline.shared.errors import UserError

_BROKER_WAIT_S = 10
_LOG_FORMAT = "%(levelname)s: %(message)s"

Port = Annotated[
    int | None, typer.Option(min=0, max=65535, help="The dashboard's port; by default 8000.")
]


def serve(
    data: DataFolder = DEFAULT_DATA,
    host: Annotated[
        str | None, typer.Option(help="Where the dashboard listens; by default 127.0.0.1.")
    ] = None,
    port: Port = None,
    only: Annotated[
        list[str] | None,
        typer.Option(help="Run just this part: broker, ingest, web or work. May be repeated."),
    ] = None,
) -> None:
    """Run the server: the traps' broker, the database and the dashboard."""
    from trapline.server.access.links import login_link, needs_first_login
    from trapline.server.context import Server
    from trapline.server.serving import Part, serving

    if unknown := set(only or ()) - set(Part):
        raise UserError(f"--only takes {', '.join(Part)}; not {unknown.pop()}")
    parts = [Part(name) for name in only or Part]
    stopped = until_stopped()
    with Server.open(data) as server, serving(server, parts, host=host, port=port) as running:
        broker = server.settings.broker
        if Part.INGEST in parts:
            running.subscribed.wait(_BROKER_WAIT_S)  # so that what is printed is already true
        if Part.BROKER in parts and broker.address:
            print(f"Traps connect to {broker.address}, port {broker.port}, with TLS.")
        elif Part.BROKER in parts:
            print("Only traps on this machine can connect; see `trapline enrol --help`.")
        if running.url and needs_first_login(server):
            print(f"Open this link to log in: {login_link(server, running.url)}")
        elif running.url:
            print(f"The dashboard is at {running.url}")
        print("Press Ctrl+C to stop.", flush=True)
        stopped.wait()
    leave()


def worker(
    data: DataFolder = DEFAULT_DATA,
    job: Annotated[
        list[str] | None, typer.Option(help="Take just this job, like identify. May be repeated.")
    ] = None,
) -> None:
    """Do a PostgreSQL server's background work: identification, imports, training and alerts."""
    from trapline.server.context import Server
    from trapline.server.jobs import JOBS

    names = [known.name for known in JOBS]
    if unknown := set(job or ()) - set(names):
        raise UserError(f"--job takes {', '.join(names)}; not {unknown.pop()}")
    logging.basicConfig(format=_LOG_FORMAT)
    with Server.open(data, create=False) as server:
        if server.database.is_sqlite:
            raise UserError("workers need PostgreSQL; on SQLite, `trapline serve` does their work")
        from trapline.server.workers import work

        print(f"Working on {', '.join(job or names)}. Press Ctrl+C to stop.", flush=True)
        work(server, [known for known in JOBS if known.name in (job or names)])


def until_stopped() -> threading.Event:
    """For a command that runs on: it logs, and the event is set by Ctrl+C or by systemd."""
    logging.basicConfig(format=_LOG_FORMAT, level=logging.WARNING)
    stopped = threading.Event()

    def stop(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)  # a second one ends the process at once
        stopped.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    return stopped


def leave() -> NoReturn:
    """A job's long step may still be in ONNX Runtime, which aborts if Python winds up round it."""
    sys.stdout.flush()
    os._exit(0)

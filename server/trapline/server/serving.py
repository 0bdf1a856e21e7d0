"""The running server: broker, ingest, dashboard and background work, together or apart."""

import logging
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from enum import StrEnum

from filelock import FileLock, Timeout

from trapline.server.broker.access import access_for
from trapline.server.broker.certificates import authority_pem
from trapline.server.context import Server
from trapline.server.ports import listen_on
from trapline.server.sync.listener import listening
from trapline.shared.errors import UserError

_PAUSE_AFTER_FAILURE_S = 10

log = logging.getLogger(__name__)


class Part(StrEnum):
    BROKER = "broker"
    INGEST = "ingest"
    WEB = "web"
    WORK = "work"  # alerts and identification


@dataclass
class Running:
    url: str | None = None
    broker_port: int | None = None  # on loopback
    subscribed: threading.Event = field(default_factory=threading.Event)


@contextmanager
def serving(
    server: Server,
    parts: Collection[Part] = tuple(Part),
    *,
    host: str | None = None,
    port: int | None = None,
    broker_port: int | None = None,
) -> Iterator[Running]:
    """Runs in threads. What is not given comes from the settings; port 0 takes any that is free."""
    settings, running = server.settings, Running()
    with ExitStack() as stack:
        if settings.broker.on_this_machine:
            running.broker_port = settings.broker.local_port if broker_port is None else broker_port
            if Part.BROKER in parts:
                running.broker_port = stack.enter_context(_broker(server, running.broker_port))
        if Part.INGEST in parts:
            authority = None if running.broker_port else authority_pem(server.data)
            access = access_for(server, running.broker_port, authority)
            running.subscribed = stack.enter_context(listening(server, access))
        if Part.WEB in parts:
            address = host or settings.host, settings.port if port is None else port
            running.url = stack.enter_context(_dashboard(server, *address))
        if Part.WORK in parts:
            for job, pause_s in _background_work(server):
                stack.enter_context(_repeating(job, pause_s))
        yield running


def _background_work(server: Server) -> list[tuple[Callable[[], object], float]]:
    """Each job, and how long to pause when it finds nothing to do."""
    return []


@contextmanager
def _broker(server: Server, port: int) -> Iterator[int]:
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(server.data / "serve.lock", timeout=0))
        except Timeout:
            raise UserError(f"a server is running on {server.data} already") from None
        if server.settings.broker.address is None:
            from trapline.server.broker.embedded import EmbeddedBroker

            yield stack.enter_context(EmbeddedBroker(server, port)).port
        else:
            from trapline.server.broker.mosquitto import Mosquitto

            mosquitto = stack.enter_context(Mosquitto(server))
            stack.enter_context(_repeating(mosquitto.tend, 1))
            yield mosquitto.port


@contextmanager
def _dashboard(server: Server, host: str, port: int) -> Iterator[str]:
    import uvicorn

    from trapline.server.web.app import create_app

    # No access log: it would keep the links that log in.
    config = uvicorn.Config(
        create_app(server), log_config=None, access_log=False, timeout_graceful_shutdown=3
    )
    web = uvicorn.Server(config)
    with listen_on(host, port) as listener:
        shown = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        url = f"http://{f'[{shown}]' if ':' in shown else shown}:{listener.getsockname()[1]}"
        thread = threading.Thread(target=web.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            while not web.started:
                if not thread.is_alive():
                    raise UserError("the dashboard did not start; the message above says why")
                time.sleep(0.01)
            yield url
        finally:
            web.should_exit = True
            thread.join()


@contextmanager
def _repeating(job: Callable[[], object], pause_s: float) -> Iterator[None]:
    """Calls `job` again at once if it returns something true, and otherwise after the pause."""
    stop = threading.Event()

    def repeat() -> None:
        while not stop.is_set():
            try:
                if not job():
                    stop.wait(pause_s)
            except Exception:
                log.exception("Background work failed, and will be tried again")
                stop.wait(max(pause_s, _PAUSE_AFTER_FAILURE_S))

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()

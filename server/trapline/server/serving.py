"""The running server: broker, ingest, dashboard and background work, together or apart."""

import threading
import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from enum import StrEnum

from filelock import FileLock, Timeout

from trapline.server.broker.access import access_for
from trapline.server.broker.certificates import authority_pem
from trapline.server.context import Server
from trapline.server.jobs import JOBS, repeating, working
from trapline.server.ports import listen_on
from trapline.server.sync.listener import listening
from trapline.shared.errors import UserError


class Part(StrEnum):
    BROKER = "broker"
    INGEST = "ingest"
    WEB = "web"
    WORK = "work"  # the background jobs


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
        # All machines can share one server.toml: the broker's is told so with `--only broker`.
        if settings.broker.on_this_machine or (Part.BROKER in parts and set(parts) != set(Part)):
            running.broker_port = settings.broker.local_port if broker_port is None else broker_port
            if Part.BROKER in parts:
                running.broker_port = stack.enter_context(_broker(server, running.broker_port))
        if Part.INGEST in parts:
            authority = None if running.broker_port else authority_pem(server)
            access = access_for(server, running.broker_port, authority)
            running.subscribed = stack.enter_context(listening(server, access))
        if Part.WEB in parts:
            address = host or settings.host, settings.port if port is None else port
            running.url = stack.enter_context(_dashboard(server, *address))
        if Part.WORK in parts and not settings.workers:
            stack.enter_context(working(server, JOBS))
        yield running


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
            stack.enter_context(repeating([lambda _: mosquitto.tend()], 1))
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

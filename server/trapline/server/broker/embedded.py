"""amqtt inside the server's process. It is unsafe on a network, so it listens on loopback only."""

import asyncio
import hmac
import logging
import re
import socket
import threading
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from amqtt.broker import Broker
from amqtt.contexts import Action
from amqtt.plugins.base import BaseAuthPlugin, BaseTopicPlugin
from amqtt.session import Session

from trapline.server.broker.access import SERVER_USER, server_password
from trapline.server.context import Server
from trapline.server.ports import listen_on
from trapline.server.sync.enrolment import trap_secrets
from trapline.shared.sync.credentials import broker_password
from trapline.shared.sync.envelope import TRAP_NAME
from trapline.shared.sync.places import topic as topic_of


class Passwords(BaseAuthPlugin):
    @dataclass
    class Config:
        password_of: Any = None

    async def authenticate(self, *, session: Session) -> bool:
        right = await asyncio.to_thread(self.config.password_of, session.username or "")
        return bool(right) and hmac.compare_digest(
            right.encode(), (session.password or "").encode()
        )


class OwnTopicsOnly(BaseTopicPlugin):
    async def topic_filtering(
        self,
        *,
        session: Session | None = None,
        topic: str | None = None,
        action: Action | None = None,
    ) -> bool:
        user = session.username if session else None
        own = topic_of(str(user), "up" if action == Action.PUBLISH else "down")
        return user == SERVER_USER or topic == own


class EmbeddedBroker:
    """Runs in a thread for the length of a `with` block. Port 0 takes any that is free."""

    def __init__(self, server: Server, port: int) -> None:
        self._server = server
        self.port = port

    def __enter__(self) -> Self:
        # They log every connection, and each that ends as an error.
        for name in ("amqtt", "transitions"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        listener = listen_on("127.0.0.1", self.port)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port = listener.getsockname()[1]
        self._loop, self._stop = asyncio.new_event_loop(), asyncio.Event()
        self._thread = threading.Thread(
            target=self._loop.run_until_complete, args=[self._serve(listener)], daemon=True
        )
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()
        self._loop.close()

    async def _serve(self, listener: socket.socket) -> None:
        plugins = {
            f"{__name__}.Passwords": {"password_of": partial(_password_of, self._server)},
            f"{__name__}.OwnTopicsOnly": {},
        }
        # "external" leaves the socket to us, so that we can know its port.
        broker = Broker({"listeners": {"default": {"type": "external"}}, "plugins": plugins})
        await broker.start()
        connected = partial(broker.stream_connected, listener_name="default")
        accepting = await asyncio.start_server(connected, sock=listener)
        await self._stop.wait()
        accepting.close()
        await broker.shutdown()
        if unfinished := asyncio.all_tasks() - {asyncio.current_task()}:
            await asyncio.wait(unfinished, timeout=1)


def _password_of(server: Server, user: str) -> str | None:
    if user == SERVER_USER:
        return server_password(server)
    if not re.fullmatch(TRAP_NAME, user):
        return None
    with server.database.read() as session:
        secret = trap_secrets(session, user).get(user)
    return secret and broker_password(secret)

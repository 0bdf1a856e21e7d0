"""Who may connect to the broker, and how the server itself does."""

import hmac
import secrets
from collections.abc import Callable
from dataclasses import dataclass

from trapline.server.context import Server
from trapline.server.database import insert_into
from trapline.server.sync.tables import ServerSecret
from trapline.shared.sync.credentials import broker_password
from trapline.shared.sync.places import topic

SERVER_USER = "trapline.server"  # no trap's name holds a dot


@dataclass(frozen=True)
class BrokerAccess:
    host: str
    port: int
    password: str
    authority: str | None
    subscription: str


def kept(server: Server, name: str, make: Callable[[], str]) -> str:
    """A secret of the server's own, made the first time that any process asks for it."""
    with server.database.read() as session:
        row = session.get(ServerSecret, name)
    if row is None:
        with server.database.write() as session:
            first = insert_into(session, ServerSecret).on_conflict_do_nothing()
            session.execute(first, {"name": name, "secret": make()})
            row = session.get_one(ServerSecret, name)
    return row.secret


def server_password(server: Server) -> str:
    return broker_password(kept(server, "broker", lambda: secrets.token_hex(32)))


def access_for(
    server: Server, local_port: int | None, authority: str | None = None
) -> BrokerAccess:
    """By loopback where the broker is on this machine; otherwise as a trap would, by TLS."""
    broker, password = server.settings.broker, server_password(server)
    subscription = topic("+", "up")
    if broker.address is not None:
        # Mosquitto lets anyone join a shared group and swallow its share, so its name is a secret.
        group = hmac.digest(password.encode(), b"group", "sha256")[:12].hex()
        subscription = f"$share/{group}/{subscription}"
    if local_port is None:
        return BrokerAccess(str(broker.address), broker.port, password, authority, subscription)
    return BrokerAccess("127.0.0.1", local_port, password, None, subscription)

"""Who may connect to the broker, and how the server itself does."""

import hmac
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from trapline.server.context import Server
from trapline.shared.files import write_atomically
from trapline.shared.sync.credentials import broker_password
from trapline.shared.sync.places import topic

SERVER_USER = "trapline.server"  # no trap's name holds a dot
FOLDER = "broker"


@dataclass(frozen=True)
class BrokerAccess:
    host: str
    port: int
    password: str
    authority: str | None
    subscription: str


def kept(data: Path, name: str, make: Callable[[], bytes]) -> bytes:
    """A private file of the broker's, made the first time that any process asks for it."""
    path = data / FOLDER / name
    if not path.exists():
        content = make()
        with FileLock(data / "broker.lock"):
            if not path.exists():
                write_atomically(path, content, permissions=0o600)
    return path.read_bytes()


def server_password(data: Path) -> str:
    return broker_password(
        kept(data, "server.secret", lambda: secrets.token_hex(32).encode()).decode()
    )


def access_for(
    server: Server, local_port: int | None, authority: str | None = None
) -> BrokerAccess:
    """By loopback where the broker is on this machine; otherwise as a trap would, by TLS."""
    broker, password = server.settings.broker, server_password(server.data)
    subscription = topic("+", "up")
    if broker.address is not None:
        # Mosquitto lets anyone join a shared group and swallow its share, so its name is a secret.
        group = hmac.digest(password.encode(), b"group", "sha256")[:12].hex()
        subscription = f"$share/{group}/{subscription}"
    if local_port is None:
        return BrokerAccess(str(broker.address), broker.port, password, authority, subscription)
    return BrokerAccess("127.0.0.1", local_port, password, None, subscription)

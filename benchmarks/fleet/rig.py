"""What the proofs stand on: a server with Mosquitto and TLS on loopback, and a link to cut."""

import socket
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime

import tomlkit
from msgspec.structs import replace
from sqlmodel import select

from trapline.device.sync.link import Link
from trapline.server.records import TABLES
from trapline.server.serving import Part, serving
from trapline.server.tables import IndividualRow, Trap
from trapline.shared.settings.server import ServerLink

LOOPBACK = "127.0.0.1"


def free_ports(count):
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server((LOOPBACK, 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in held]


def configure(data, **settings):
    """Give a data folder the settings of a server that real traps can reach."""
    port, local_port = free_ports(2)
    broker = {"address": LOOPBACK, "listen": LOOPBACK, "port": port, "local_port": local_port}
    return write_settings(data, broker=broker, **settings)


def write_settings(data, **settings):
    """Add these to the folder's server.toml."""
    data.mkdir(parents=True, exist_ok=True)
    path = data / "server.toml"
    before = tomlkit.parse(path.read_text()).unwrap() if path.exists() else {}
    path.write_text(tomlkit.dumps(before | settings))
    return data


@contextmanager
def ingesting(server):
    with serving(server, [Part.BROKER, Part.INGEST]) as running:
        wait_until(running.subscribed.is_set)
        yield running


def link_of(store, credentials, patience_s=30, **settings):
    return Link(store, credentials, ServerLink(**settings), lambda: datetime.now(UTC), patience_s)


def drain(link, seconds=120):
    """Call until all is sent. A trap that was just enrolled is refused for a second or so."""
    wait_until(lambda: link.sync_once(seconds).drained, seconds)


def wait_until(condition, seconds=120, every_s=0.05):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still not so after {seconds} s")
        time.sleep(every_s)
    return result


def rows_of(server, name):
    """Every column of a trap's records that does not depend on chance or on order of arrival."""
    rows = {}
    with server.database.read() as session:
        for table in TABLES.values():
            query = select(table).join(Trap).where(Trap.name == name)
            found = session.exec(query.order_by(table.number, table.birth))
            chance = {"id", "trap_id", "series_id", "birth", "resolved_revision"}
            rows[table.__tablename__] = [row.model_dump(exclude=chance) for row in found]
    return rows


def images_named(rows):
    """The hash of each image that those rows refer to."""
    named = {row[key] for row in rows["capture"] for key in ("preview_sha256", "frame_sha256")}
    return (named | {row["crop_sha256"] for row in rows[IndividualRow.__tablename__]}) - {None}


class Relay:
    """Stands between traps and the broker. It counts the bytes, and can cut the line."""

    def __init__(self, port):
        self._port = port
        self._listener = socket.create_server((LOOPBACK, 0))
        self._open = set()
        self._lock = threading.Lock()
        self.bytes = 0
        self.cut_at = None  # a count of bytes at which the line is cut, in the midst of a message
        threading.Thread(target=self._accept, daemon=True).start()

    def route(self, credentials):
        return replace(credentials, port=self._listener.getsockname()[1])

    def cut(self):
        for end in list(self._open):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._open.add(self._listener)
        self.cut()
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                threading.Thread(target=self._join, args=[near], daemon=True).start()

    def _join(self, near):
        with near, suppress(OSError), socket.create_connection((LOOPBACK, self._port)) as far:
            self._open |= {near, far}
            back = threading.Thread(target=self._carry, args=[far, near], daemon=True)
            back.start()
            self._carry(near, far)
            back.join()
            self._open -= {near, far}

    def _carry(self, source, target):
        with suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while content := source.recv(16_384):
                with self._lock:
                    self.bytes += len(content)
                    if self.cut_at is not None and self.bytes >= self.cut_at:
                        self.cut_at = None
                        break
                target.sendall(content)
        for end in (source, target):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

"""The trap's data folder: one firmware at a time, and room to start even on a full disk."""

import contextlib
import os
import shutil
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from trapline.device.store.store import Store
from trapline.shared.errors import UserError

_BALLAST_BYTES = 4 * 10**6


@contextmanager
def own_store(data: Path) -> Iterator[Store]:
    data.mkdir(parents=True, exist_ok=True)
    with _sole_use_of(data), closing(_opened(data)) as store:
        yield store


def _opened(data: Path) -> Store:
    """The store can drop images to make room, but only once it has had room to open."""
    ballast = data / "ballast"
    try:
        store = Store(data)
    except OSError:
        ballast.unlink(missing_ok=True)
        return Store(data)
    has_room = shutil.disk_usage(data).free > 10 * _BALLAST_BYTES
    if sys.platform == "linux" and has_room and not ballast.exists():
        with contextlib.suppress(OSError), ballast.open("wb") as file:
            os.posix_fallocate(file.fileno(), 0, _BALLAST_BYTES)  # which writes nothing
    return store


@contextmanager
def _sole_use_of(data: Path) -> Iterator[None]:
    """Two firmwares on one store would give different captures the same numbers."""
    # SQLite's lock works on every system, ends with its process, and costs no import.
    with closing(sqlite3.connect(data / "in-use", timeout=0, isolation_level=None)) as lock:
        try:
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise UserError(f"{data} cannot be used: {error}") from None
            raise UserError(
                f"a trap is already running in {data}; on a Pi, `sudo systemctl stop trapline`"
            ) from None
        yield

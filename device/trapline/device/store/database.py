"""The store's SQLite file: its format, its transactions, and what is done when it is damaged."""

import errno
import logging
import secrets
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from trapline.shared.errors import UserError

FORMAT = 1
LOG_BYTES = 2**20  # the write-ahead log is folded back at about this size

# `run` and `mark` name the server's commit that took a row; they are NULL while it waits.
_SCHEMA = """
CREATE TABLE fact (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE state (key TEXT PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE record (
    revision INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL, number INTEGER NOT NULL, epoch TEXT NOT NULL, birth INTEGER NOT NULL,
    untrusted INTEGER NOT NULL, packed BLOB NOT NULL,
    run TEXT, mark INTEGER, refused TEXT,
    UNIQUE (kind, number)
);
CREATE INDEX record_waiting ON record (revision) WHERE run IS NULL;
CREATE INDEX record_untrusted ON record (revision) WHERE untrusted;
CREATE TABLE image (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    sha256 TEXT NOT NULL UNIQUE, role INTEGER NOT NULL, size INTEGER NOT NULL, file TEXT,
    send INTEGER NOT NULL, held INTEGER NOT NULL DEFAULT 0,
    run TEXT, mark INTEGER, refused INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX image_queue ON image (role, send, run IS NULL, id);
CREATE TABLE content (
    id INTEGER PRIMARY KEY REFERENCES image ON DELETE CASCADE, bytes BLOB NOT NULL
);
CREATE TABLE mark (id INTEGER PRIMARY KEY, run TEXT NOT NULL UNIQUE, number INTEGER NOT NULL);
CREATE TABLE inbox (
    id TEXT PRIMARY KEY, kind TEXT NOT NULL, issued REAL NOT NULL, packed BLOB NOT NULL,
    state TEXT NOT NULL, detail TEXT NOT NULL, noted INTEGER NOT NULL
)
"""

log = logging.getLogger(__name__)


class DamagedStoreError(OSError):
    """The store was found damaged. It has been moved aside, and an empty one stands ready."""


class StoreDatabase:
    """One connection, taken in turns: two could meet a race that corrupts SQLite before 3.51.3."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._lock = threading.RLock()
        try:
            self._open()
        except sqlite3.DatabaseError as error:
            if not isinstance(problem := self._explain(error), DamagedStoreError):
                raise problem from error

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Raises OSError when the disk fails. An inner block is part of the outer one."""
        with self._lock:
            if self._connection.in_transaction:
                yield
                return
            try:
                self._connection.execute("BEGIN IMMEDIATE")
                with self._connection:
                    yield
            except sqlite3.DatabaseError as error:
                raise self._explain(error) from error

    def run(self, statement: str, *values: object) -> list[Any]:
        with self.transaction():
            return self._connection.execute(statement, values).fetchall()

    def value(self, statement: str, *values: object) -> Any:
        rows = self.run(statement, *values)
        return rows[0][0] if rows else None

    def fact(self, name: str, default: Any = None) -> Any:
        value = self.value("SELECT value FROM fact WHERE name = ?", name)
        return default if value is None else value

    def set_fact(self, name: str, value: str | float) -> None:
        if self.fact(name) != value:
            self.run("REPLACE INTO fact VALUES (?, ?)", name, value)

    def add_to_fact(self, name: str, amount: int) -> int:
        with self.transaction():
            total: int = self.fact(name, 0) + amount
            self.set_fact(name, total)
        return total

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def _open(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        self._connection = connection = sqlite3.connect(
            self.folder / "store.sqlite", 30, isolation_level=None, check_same_thread=False
        )
        found = connection.execute("PRAGMA user_version").fetchone()[0]
        if found > FORMAT:
            raise UserError(f"{self.folder} was written by a newer trapline; update this one")
        if not found:
            connection.execute("PRAGMA auto_vacuum = FULL")  # what is deleted leaves the file
        connection.executescript(
            f"""
            PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;
            PRAGMA wal_autocheckpoint = {LOG_BYTES // 4096};
            PRAGMA journal_size_limit = {LOG_BYTES}; PRAGMA secure_delete = OFF;
            """
        )
        if not found:
            epoch = secrets.token_hex(8)
            connection.executescript(
                f"""
                BEGIN IMMEDIATE; {_SCHEMA};
                INSERT INTO fact VALUES ('store', '{epoch}'), ('epoch', '{epoch}');
                PRAGMA user_version = {FORMAT}; COMMIT;
                """
            )

    def _explain(self, error: sqlite3.DatabaseError) -> OSError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            number = errno.ENOSPC if code == sqlite3.SQLITE_FULL else errno.EIO
            return OSError(number, str(error), str(self.folder))
        self._connection.close()
        aside = self.folder.with_name(f"{self.folder.name}-damaged-{secrets.token_hex(4)}")
        self.folder.rename(aside)
        log.error("The store is damaged (%s). It is kept as %s; a new one begins.", error, aside)
        self._open()
        return DamagedStoreError(errno.EIO, f"the store was damaged: {error}", str(aside))

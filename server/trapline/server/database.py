"""The database: SQLite or PostgreSQL, behind the same few calls."""

import sqlite3
import threading
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from filelock import FileLock, Timeout
from sqlalchemy import Connection, Table, create_engine, event, func, make_url, select, text
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlmodel import Session, SQLModel

from trapline.shared.errors import UserError

_MIGRATION_LOCK = 0x7472_6170


class Database:
    def __init__(self, url: str) -> None:
        try:
            address = make_url(url)
        except ArgumentError:
            raise UserError("database: write a URL like postgresql://user@host/name") from None
        if address.get_backend_name() not in ("sqlite", "postgresql"):
            raise UserError("database: only SQLite and PostgreSQL are supported")
        self.is_sqlite = address.get_backend_name() == "sqlite"
        self._thread_lock = threading.Lock()
        if self.is_sqlite:
            self.engine = create_engine(address, max_overflow=-1)
            self._file_lock = FileLock(f"{address.database}.lock")
            event.listen(self.engine, "connect", _prepare_sqlite)
            event.listen(self.engine, "begin", _begin_sqlite)
        else:
            address = address.set(drivername="postgresql+psycopg")
            self.engine = create_engine(address, pool_pre_ping=True, pool_size=10, max_overflow=30)

    def read(self) -> Session:
        """A session for queries: `with database.read() as session`."""
        return Session(self.engine, expire_on_commit=False)

    def snapshot(self) -> Connection:
        """For a `with` block, in which every query sees the database as the first one did."""
        connection = self.engine.connect()
        if not self.is_sqlite:
            connection.execution_options(isolation_level="REPEATABLE READ")
        return connection

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction, committed when the block ends. Keep it short, and never nest two."""
        with ExitStack() as stack:
            if self.is_sqlite:
                # Writers queue here rather than poll SQLite's own lock. It also keeps a write
                # apart from a checkpoint, a race that can corrupt SQLite before 3.51.3.
                stack.enter_context(self._thread_lock)
                stack.enter_context(self._file_lock)
            session = stack.enter_context(self.read())
            yield session
            session.commit()

    @contextmanager
    def sole(self, name: str) -> Iterator[bool]:
        """True in only one thread of one process at a time. A process that dies lets go."""
        if self.is_sqlite:
            with ExitStack() as stack:
                try:
                    stack.enter_context(FileLock(f"{self.engine.url.database}.{name}.lock", 0))
                except Timeout:
                    yield False
                else:
                    yield True
            return
        key = zlib.crc32(name.encode())
        with self.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            ours = bool(connection.scalar(select(func.pg_try_advisory_lock(key))))
            try:
                yield ours
            finally:
                if ours:
                    connection.execute(select(func.pg_advisory_unlock(key)))

    def migrate(self) -> None:
        """Bring the tables up to this version."""
        try:
            with self.write() as session:
                if not self.is_sqlite:
                    session.execute(text(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})"))
                command.upgrade(alembic_config(session.connection()), "heads")
        except CommandError:
            raise UserError("the database was made by a newer trapline: upgrade it") from None
        except DBAPIError as error:
            cause = str(error.orig).partition("\n")[0]
            raise UserError(f"cannot open the database: {cause}") from error

    def close(self) -> None:
        self.engine.dispose()


def alembic_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    folder = str(Path(__file__).parent / "migrations")
    config.set_main_option("script_location", folder.replace("%", "%%"))
    return config


def all_tables() -> list[Table]:
    """Those of every part of the server, each after the tables that it refers to."""
    root = Path(__file__).parent
    for path in root.rglob("tables.py"):
        import_module(".".join([__package__, *path.relative_to(root).with_suffix("").parts]))
    return SQLModel.metadata.sorted_tables


def table_of(model: type[SQLModel]) -> Table:
    return SQLModel.metadata.tables[str(model.__tablename__)]


def insert_into(session: Session, table: type[SQLModel]) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that has `on_conflict_do_update` and `on_conflict_do_nothing` on either engine."""
    dialect = sqlite if session.get_bind().dialect.name == "sqlite" else postgresql
    statement: sqlite.Insert | postgresql.Insert = dialect.insert(table_of(table))
    return statement


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # the driver would leave reads and DDL outside transactions
    connection.executescript(
        """
        PRAGMA busy_timeout = 60000;
        PRAGMA journal_mode = WAL;
        PRAGMA synchronous = FULL;
        PRAGMA foreign_keys = ON;
        PRAGMA temp_store = MEMORY;
        PRAGMA cache_size = -32000;
        """
    )


def _begin_sqlite(connection: Connection) -> None:
    connection.exec_driver_sql("BEGIN")

"""Copying one database over another, as it stood at one instant, between either engine."""

from contextlib import closing

from sqlalchemy import Connection, Table, func, select

from trapline.server.database import Database, all_tables

_ROWS_AT_ONCE = 2000


def copy_database(source: Database, target: Database) -> None:
    """All or nothing. Both must be up to date, and `source` may be in use."""
    if source.is_sqlite and target.is_sqlite:
        with (
            closing(source.engine.raw_connection()) as old,
            closing(target.engine.raw_connection()) as new,
        ):
            old.backup(new.driver_connection)
        return
    with source.snapshot() as reading, target.write() as session:
        writing = session.connection()
        tables = all_tables()
        derived = [table for table in tables if table.info.get("derived")]
        tables = [table for table in tables if table not in derived]
        for table in [*reversed(tables), *derived]:
            writing.execute(table.delete())
        for table in tables:  # triggers fill the derived ones
            _copy_rows(table, reading, writing)
            if not target.is_sqlite and (serial := table.autoincrement_column) is not None:
                sequence = func.pg_get_serial_sequence(table.name, serial.name)
                following = func.coalesce(func.max(serial), 0) + 1
                writing.execute(select(func.setval(sequence, following, False)))


def _copy_rows(table: Table, reading: Connection, writing: Connection) -> None:
    query = table.select().order_by(*table.primary_key).execution_options(yield_per=_ROWS_AT_ONCE)
    for rows in reading.execute(query).mappings().partitions():
        writing.execute(table.insert(), list(map(dict, rows)))

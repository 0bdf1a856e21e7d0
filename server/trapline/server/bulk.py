"""Many rows in one statement, straight through the driver.

SQLAlchemy spends longer on each row than the database does, and ingest writes millions.
"""

from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, date, datetime
from functools import cache
from typing import Any

import msgspec
from sqlalchemy import JSON, Date, LargeBinary, Table
from sqlalchemy.engine import Dialect
from sqlmodel import Session
from sqlmodel.sql.sqltypes import UTCDateTime


def insert_columns(
    session: Session, table: Table, columns: Mapping[str, Sequence[Any]], ending: str = ""
) -> None:
    """Insert rows that are given column by column. `ending` is SQL, such as ON CONFLICT."""
    connection = session.connection()
    names = ", ".join(f'"{name}"' for name in columns)
    if connection.dialect.name == "sqlite":
        spelt = [_for_sqlite(table.c[name].type, values) for name, values in columns.items()]
        marks = ", ".join("?" * len(columns))
        statement = f"INSERT INTO {table.name} ({names}) VALUES ({marks}) {ending}"
        connection.exec_driver_sql(statement, list(zip(*spelt, strict=True)))
    else:
        # As one JSON text, which msgspec writes many times faster than psycopg binds values.
        fields = _json_fields(table, tuple(columns), connection.dialect)
        connection.exec_driver_sql(
            f"INSERT INTO {table.name} ({names})"
            f" SELECT {fields} FROM jsonb_array_elements(%s::jsonb) AS r {ending}",
            (msgspec.json.encode(list(zip(*columns.values(), strict=True))).decode(),),
        )


def _sqlite_time(time: datetime | None) -> str | None:
    return time.astimezone(UTC).isoformat(" ", "microseconds")[:26] if time else None


# What SQLAlchemy writes for the types that SQLite lacks.
_SQLITE_SPELLINGS: dict[type, Callable[[Any], object]] = {
    UTCDateTime: _sqlite_time,
    Date: date.isoformat,
    JSON: lambda value: msgspec.json.encode(value).decode(),
}


def _for_sqlite(column_type: object, values: Sequence[Any]) -> Sequence[Any]:
    if spell := _SQLITE_SPELLINGS.get(type(column_type)):
        return list(map(spell, values))
    # The driver binds an int at once, but looks for an adapter for each bool.
    return bytes(values) if set(map(type, values)) == {bool} else values


@cache
def _json_fields(table: Table, names: tuple[str, ...], dialect: Dialect) -> str:
    return ", ".join(
        f"decode(r ->> {place}, 'base64')"
        if isinstance(table.c[name].type, LargeBinary)
        else f"CAST(r ->> {place} AS {table.c[name].type.compile(dialect)})"
        for place, name in enumerate(names)
    )

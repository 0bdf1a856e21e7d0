"""Many rows in one statement, straight through the driver.

SQLAlchemy spends longer on each row than the database does, and ingest writes millions.
"""

from collections.abc import Mapping, Sequence
from datetime import UTC
from functools import cache
from itertools import chain
from typing import Any

import msgspec
from sqlalchemy import JSON, Boolean, Date, LargeBinary, Table
from sqlalchemy.engine import Dialect
from sqlmodel import Session
from sqlmodel.sql.sqltypes import UTCDateTime

# SQLite journals every page that a statement touches, so rows should share statements. With few
# sizes, the driver's cache holds them all.
_ROWS_IN_A_STATEMENT = 64, 8, 1


def insert_columns(
    session: Session, table: Table, columns: Mapping[str, Sequence[Any]], ending: str = ""
) -> None:
    """Insert rows that are given column by column. `ending` is SQL, such as ON CONFLICT."""
    connection = session.connection()
    names = ", ".join(f'"{name}"' for name in columns)
    if connection.dialect.name == "sqlite":
        spelt = [_for_sqlite(table.c[name].type, values) for name, values in columns.items()]
        values, marks = list(chain.from_iterable(zip(*spelt, strict=True))), len(columns)
        for rows in _ROWS_IN_A_STATEMENT:
            step, row = rows * marks, f"({', '.join('?' * marks)})"
            if whole := len(values) - len(values) % step:
                connection.exec_driver_sql(
                    f"INSERT INTO {table.name} ({names}) VALUES {', '.join([row] * rows)} {ending}",
                    [tuple(values[first : first + step]) for first in range(0, whole, step)],
                )
                del values[:whole]
    else:
        # As one JSON text, which msgspec writes many times faster than psycopg binds values.
        fields = _json_fields(table, tuple(columns), connection.dialect)
        connection.exec_driver_sql(
            f"INSERT INTO {table.name} ({names})"
            f" SELECT {fields} FROM jsonb_array_elements(%s::jsonb) AS r {ending}",
            (msgspec.json.encode(list(zip(*columns.values(), strict=True))).decode(),),
        )


def _for_sqlite(column_type: object, values: Sequence[Any]) -> Sequence[Any]:
    """As SQLAlchemy writes the types that SQLite lacks."""
    match column_type:
        case UTCDateTime():
            # msgspec is six times quicker than isoformat, but leaves out a fraction of zero.
            texts = msgspec.to_builtins([time and time.astimezone(UTC) for time in values])
            return [t and f"{t[:10]} {t[11:19]}.{t[20:26] or '000000'}" for t in texts]
        case Date():
            return list(msgspec.to_builtins(values))
        case JSON():
            return [msgspec.json.encode(value).decode() for value in values]
        case Boolean():  # the driver binds an int at once, but looks for an adapter for each bool
            return bytes(values)
    return values


@cache
def _json_fields(table: Table, names: tuple[str, ...], dialect: Dialect) -> str:
    return ", ".join(
        f"decode(r ->> {place}, 'base64')"
        if isinstance(table.c[name].type, LargeBinary)
        else f"CAST(r ->> {place} AS {table.c[name].type.compile(dialect)})"
        for place, name in enumerate(names)
    )

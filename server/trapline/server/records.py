"""Writes records to their tables. Any order and any repeats give the same rows."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from operator import attrgetter
from typing import Any, cast
from zoneinfo import ZoneInfo

import msgspec
from msgspec.structs import astuple
from sqlalchemy import Table
from sqlmodel import Session, col, select

from trapline.server.bulk import insert_columns
from trapline.server.database import table_of
from trapline.server.days import Calendar
from trapline.server.deployments import follow_setups
from trapline.server.tables import (
    CaptureRow,
    GapRow,
    HealthRow,
    IndividualRow,
    SetupRow,
    Trap,
    unpack_individual,
)
from trapline.shared.health import Gap, Health, Setup
from trapline.shared.records import Capture, Individual, ModeName
from trapline.shared.summary import summarise
from trapline.shared.sync.messages import AnyRecord

RecordTable = type[CaptureRow | IndividualRow | HealthRow | GapRow | SetupRow]

# Setups come first, since they say in which zone the others' days are reckoned.
TABLES: dict[type[AnyRecord], RecordTable] = {
    Setup: SetupRow,
    Capture: CaptureRow,
    Individual: IndividualRow,
    Health: HealthRow,
    Gap: GapRow,
}


class Revised(msgspec.Struct, frozen=True):
    record: AnyRecord
    revision: int
    birth: int = 0


def store_records(session: Session, trap: Trap, series_id: int, revised: Iterable[Revised]) -> None:
    """Store each record unless a revision as high is there already."""
    newest: dict[type[AnyRecord], dict[int, Revised]] = defaultdict(dict)
    for item in sorted(revised, key=attrgetter("revision")):
        newest[type(item.record)][item.record.number] = item
    calendar = None
    for kind, model in TABLES.items():
        if kind not in newest:
            continue
        if kind in (Capture, Individual):
            calendar = calendar or Calendar(session, trap)
        table, rows = table_of(model), newest[kind].values()
        columns = _columns(table, rows, calendar)
        owner = {"trap_id": [trap.id] * len(rows), "series_id": [series_id] * len(rows)}
        ending = _unless_older(table, tuple(columns))
        insert_columns(session, table, columns | owner, ending)
        if kind is Setup:
            follow_setups(session, trap)


def save_records(
    session: Session, trap: Trap, series_id: int, records: Iterable[AnyRecord]
) -> None:
    """Store records made on the server, each as a revision above the one that is there."""
    latest = {(type(record), record.number): record for record in records}
    revisions: dict[tuple[type[AnyRecord], int], int] = {}
    for kind, table in TABLES.items():
        if numbers := [number for of_kind, number in latest if of_kind is kind]:
            query = select(table.number, table.revision).where(
                table.series_id == series_id, col(table.number).between(min(numbers), max(numbers))
            )
            revisions |= {(kind, number): revision for number, revision in session.exec(query)}
    revised = [Revised(record, revisions.get(key, 0) + 1) for key, record in latest.items()]
    store_records(session, trap, series_id, revised)


def capture_of(row: CaptureRow) -> Capture:
    return msgspec.convert(row, Capture, from_attributes=True)


def summary_of(session: Session, trap: Trap) -> dict[str, Any]:
    """What `trapline count` would print, from the trap's records here and before any review."""
    captures = session.exec(select(CaptureRow).where(CaptureRow.trap_id == trap.id))
    individuals = select(IndividualRow.packed).where(
        IndividualRow.trap_id == trap.id, ~col(IndividualRow.withdrawn)
    )
    return summarise(
        cast(ModeName, trap.mode),
        map(capture_of, captures),
        map(unpack_individual, session.exec(individuals)),
        ZoneInfo(trap.timezone),
    )


def _columns(
    table: Table, revised: Collection[Revised], calendar: Calendar | None
) -> dict[str, Sequence[Any]]:
    records, revisions, births = zip(*map(astuple, revised), strict=True)
    values = zip(*map(astuple, records), strict=True)
    fields = dict(zip(records[0].__struct_fields__, values, strict=True))
    columns: dict[str, Sequence[Any]] = {"revision": revisions, "birth": births}
    columns |= {name: column for name, column in fields.items() if name in table.c}
    if calendar and "day" in table.c:
        times = fields.get("time") or fields["first_seen"]
        columns["day"] = list(map(calendar.day_of, fields["mode"], times))
    if "packed" in table.c:
        columns["crop_sha256"] = [crops[0].sha256 if crops else None for crops in fields["crops"]]
        columns["packed"] = list(map(msgspec.msgpack.encode, records))
    return columns


@cache
def _unless_older(table: Table, names: tuple[str, ...]) -> str:
    changes = {name: f'excluded."{name}"' for name in names if name != "number"}
    if "superseded" in table.c:
        changes["withdrawn"] += f" OR {table.name}.superseded"
    assignments = ", ".join(f'"{name}" = {value}' for name, value in changes.items())
    return (
        f"ON CONFLICT (series_id, number) DO UPDATE SET {assignments}"
        f" WHERE excluded.revision > {table.name}.revision"
    )

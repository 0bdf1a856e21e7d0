"""Writes records to their tables. Any order and any repeats give the same rows."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple, cast
from zoneinfo import ZoneInfo

import msgspec
from msgspec.structs import asdict
from sqlmodel import Session, col, select

from trapline.server.database import insert_into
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


class Revised(NamedTuple):
    record: AnyRecord
    revision: int
    birth: int = 0


def store_records(session: Session, trap: Trap, series_id: int, revised: Iterable[Revised]) -> None:
    """Store each record unless a revision as high is there already."""
    newest: dict[type[AnyRecord], dict[int, Revised]] = defaultdict(dict)
    for item in sorted(revised, key=lambda item: item.revision):
        newest[type(item.record)][item.record.number] = item
    calendar = None
    for kind, table in TABLES.items():
        if kind not in newest:
            continue
        if kind in (Capture, Individual):
            calendar = calendar or Calendar(session, trap)
        owner = {"trap_id": trap.id, "series_id": series_id}
        rows = [
            _columns(record, calendar) | owner | {"revision": revision, "birth": birth}
            for record, revision, birth in newest[kind].values()
        ]
        _upsert(session, table, rows)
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


def _columns(record: AnyRecord, calendar: Calendar | None) -> dict[str, Any]:
    columns = asdict(record)
    if isinstance(record, Health):
        columns["faults"] = msgspec.to_builtins(record.faults)
    elif calendar and isinstance(record, Capture):
        columns["day"] = calendar.day_of(record.mode, record.time)
    elif calendar and isinstance(record, Individual):
        del columns["track"], columns["crops"], columns["outline"]
        columns["day"] = calendar.day_of(record.mode, record.first_seen)
        columns["crop_sha256"] = record.crops[0].sha256 if record.crops else None
        columns["packed"] = msgspec.msgpack.encode(record)
    return columns


def _upsert(session: Session, table: RecordTable, rows: list[dict[str, Any]]) -> None:
    insert = insert_into(session, table)
    key = ["series_id", "number"]
    changes: dict[str, Any] = {
        name: insert.excluded[name] for name in rows[0] if name not in (*key, "trap_id")
    }
    if table is IndividualRow:
        changes["withdrawn"] = insert.excluded.withdrawn | col(IndividualRow.superseded)
    newer = insert.excluded.revision > col(table.revision)
    session.execute(
        insert.on_conflict_do_update(index_elements=key, set_=changes, where=newer), rows
    )

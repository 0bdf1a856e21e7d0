"""A batch of records from a trap: checked one by one, then stored under their true series."""

from collections import defaultdict
from datetime import UTC, datetime
from functools import cache

import msgspec
from msgspec.structs import replace
from sqlalchemy import Executable, bindparam
from sqlmodel import Session, col, select

from trapline.server.records import TABLES, Revised, store_records
from trapline.server.sync.repeats import drop_imported_copies, supersede_recounted
from trapline.server.sync.set_aside import set_aside
from trapline.server.tables import Series, Trap
from trapline.server.traps import series_id_of
from trapline.shared.health import Gap, Health, Setup
from trapline.shared.records import Capture, Individual
from trapline.shared.sync.envelope import digest_of
from trapline.shared.sync.messages import (
    KINDS,
    MAX_NUMBER,
    AnyRecord,
    Mark,
    Receipt,
    Records,
    Refused,
    Stored,
)
from trapline.shared.sync.setups import read_setup

_EARLIEST, _LATEST = datetime(1900, 1, 1, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC)
_COPIED = (
    "two copies of this trap's card have reported; both histories are kept. "
    "If two traps run copies of one card, enrol one of them under a name of its own"
)
_REFLASHED = (
    "the trap began a new series, as a card does that is flashed again or copied; "
    "its earlier records are kept, and insects that it had counted are not counted again"
)
_SERIES = select(Series.epoch, Series.id).where(Series.trap_id == bindparam("trap_id"))

_unpack = msgspec.msgpack.Decoder(AnyRecord).decode


class _DivergedError(Exception):
    """Holds the birth of the first record whose id another copy of the card has used."""


def take_records(
    session: Session, trap: Trap, batch: Records, mark: Mark, now: datetime
) -> Receipt:
    sound, stored, refused = [], [], []
    for entry in batch.entries:
        try:
            record = _checked(_unpack(entry.record))
        except (msgspec.DecodeError, ValueError, OverflowError, RecursionError) as error:
            reason = f"a malformed record: {error}"[:300]
            set_aside(session, trap.id, reason, now, bytes(entry.record))
            refused.append(Refused(entry.revision, reason))
            continue
        sound.append(Revised(record, entry.revision, entry.birth))
        kind = KINDS[type(record)]
        stored.append(Stored(kind, record.number, entry.revision, digest_of(entry.record)))

    series = dict(session.exec(_SERIES, params={"trap_id": trap.id}).all())
    if batch.epoch not in series:
        _note_new_series(session, trap, batch.epoch, now, has_earlier=bool(series))
        series[batch.epoch] = series_id_of(session, trap.id, batch.epoch, now)
    try:
        homes = _homes(session, sound, series[batch.epoch], list(series.values()))
    except _DivergedError as diverged:
        set_aside(session, trap.id, _COPIED, now)
        return Receipt(epoch=batch.epoch, mark=mark, diverged=diverged.args[0])
    for series_id, revised in homes.items():
        store_records(session, trap, series_id, revised)
    records = [item.record for item in sound]
    drop_imported_copies(
        session, [record for record in records if isinstance(record, Capture)], now
    )
    if len(series) > 1 and any(
        isinstance(r, Capture | Individual) and r.mode == "sticky" for r in records
    ):
        supersede_recounted(session, trap)
    return Receipt(epoch=batch.epoch, mark=mark, stored=tuple(stored), refused=tuple(refused))


def _checked(record: AnyRecord) -> AnyRecord:
    """Raises ValueError for what the types allow and the tables cannot hold."""
    times: tuple[datetime | None, ...]
    match record:
        case Capture():
            times, text = (record.time,), record.name
        case Individual():
            times, text = (record.first_seen, record.last_seen), ""
        case Health():
            times = record.time, record.next_capture, record.next_contact
            text = "".join([fault.detail for fault in record.faults])
        case Gap():
            times, text = (record.time, record.last), ""
        case Setup():
            times, text = (record.time,), record.software + record.settings_json
            read_setup(record.settings_json)
    for time in times:
        if time is not None and not _EARLIEST <= time < _LATEST:
            raise ValueError("a time lies outside the years 1900 to 2199")
    if "\0" in text:
        raise ValueError("its text holds a NUL character")
    if record.number >= MAX_NUMBER:
        raise ValueError(f"its number is over {MAX_NUMBER - 1:,}")
    return record


def _homes(
    session: Session, revised: list[Revised], claimed: int, series_ids: list[int]
) -> dict[int, list[Revised]]:
    """A record stays in the series where it first came, whichever epoch it now claims."""
    births = _known_births(session, revised, series_ids)
    if not births:
        return {claimed: revised}
    homes: dict[int, list[Revised]] = defaultdict(list)
    clashes = []
    for item in revised:
        home = claimed
        if known := births.get((type(item.record), item.record.number)):
            item = item if item.birth else replace(item, birth=known.get(claimed, 0))
            home = next((s for s, birth in known.items() if birth and birth == item.birth), claimed)
            if known.get(home) not in (None, 0, item.birth):
                clashes.append(item.birth)
        homes[home].append(item)
    if clashes:
        raise _DivergedError(min(clashes))
    return homes


def _known_births(
    session: Session, revised: list[Revised], series_ids: list[int]
) -> dict[tuple[type[AnyRecord], int], dict[int, int]]:
    """For each kind and number that is stored already, its birth in each series that has it."""
    numbers: dict[type[AnyRecord], list[int]] = defaultdict(list)
    for item in revised:
        numbers[type(item.record)].append(item.record.number)
    births: dict[tuple[type[AnyRecord], int], dict[int, int]] = defaultdict(dict)
    for kind, wanted in numbers.items():
        low, high = min(wanted), max(wanted)
        # A range is much the quicker, unless it spans many rows that the batch does not name.
        query = _births_query(kind, by_range=high - low < 4 * len(wanted))
        values = {"series_ids": series_ids, "low": low, "high": high, "numbers": wanted}
        for number, series_id, birth in session.connection().execute(query, values):
            births[kind, number][series_id] = birth
    return births


@cache
def _births_query(kind: type[AnyRecord], *, by_range: bool) -> Executable:
    table, number = TABLES[kind], col(TABLES[kind].number)
    return select(number, table.series_id, table.birth).where(
        col(table.series_id).in_(bindparam("series_ids", expanding=True)),
        number.between(bindparam("low"), bindparam("high"))
        if by_range
        else number.in_(bindparam("numbers", expanding=True)),
    )


def _note_new_series(
    session: Session, trap: Trap, epoch: str, now: datetime, *, has_earlier: bool
) -> None:
    query = select(Trap.name).where(col(Series.trap_id) == Trap.id, Series.epoch == epoch)
    if other := session.exec(query).first():
        reason = f"its card is a copy of {other}'s: what {other} had not yet sent may show on both"
        set_aside(session, trap.id, reason, now)
    elif has_earlier:
        set_aside(session, trap.id, _REFLASHED, now)

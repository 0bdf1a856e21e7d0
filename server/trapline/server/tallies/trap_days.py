"""A trap's days: what it should have captured, what it did, and what it caught."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from itertools import pairwise

from pydantic import BaseModel
from sqlmodel import Session, col, func, select

from trapline.server.days import Calendar
from trapline.server.fleet.observations import DEPLOYED_UNTIL, schedule_of
from trapline.server.tables import GapRow, SetupRow, Trap
from trapline.server.tallies.tables import DailyCatch, DailyEffort
from trapline.shared.schedule import Schedule

DAY = timedelta(days=1)
_Count = Callable[[datetime, datetime], int]  # the captures due between two times
_SILENT = "nothing received"
_GAP_REASONS = {
    "off": "the trap was off",
    "battery": "the battery was low",
    "disk": "the disk was full",
    "clock": "the clock was wrong",
    "busy": "the trap was busy",
}


class TrapDay(BaseModel):
    """A day at the site; for a moth screen, the night that began on it."""

    day: date
    expected: int | None  # by the schedule; None where none is known
    usable: int
    unusable: dict[str, int]  # by reason
    individuals: int | None  # None is missing, which is not zero. In a duct, passages.
    backward: int  # of a duct's passages
    missing: str | None  # why


def days_between(first: date, last: date) -> list[date]:
    return list(map(date.fromordinal, range(first.toordinal(), last.toordinal() + 1)))


def start_of(day: date, mode: str | None, calendar: Calendar) -> datetime:
    clock = time(12 if mode == "moth" else 0)
    return datetime.combine(day, clock, calendar.zone_at(datetime.combine(day, clock, UTC)))


def recorded_days(db: Session, trap_id: int) -> tuple[date, date] | None:
    """The first and the last day with a capture."""
    days = select(col(DailyEffort.day)).where(
        DailyEffort.trap_id == trap_id, DailyEffort.captures > 0
    )
    ends = (col(DailyEffort.day).asc(), col(DailyEffort.day).desc())
    first, last = db.exec(
        select(*(days.order_by(e).limit(1).scalar_subquery() for e in ends))
    ).one()
    return (first, last) if first and last else None


def trap_days(db: Session, trap: Trap, first: date, last: date, now: datetime) -> list[TrapDay]:
    rows_of = db.connection().execute  # quicker than the ORM, for a year's rows
    captures: dict[date, dict[str, int]] = defaultdict(dict)
    for day, flaw, count in rows_of(
        select(col(DailyEffort.day), DailyEffort.unusable, DailyEffort.captures)
        .where(DailyEffort.trap_id == trap.id, col(DailyEffort.day).between(first, last))
        .where(DailyEffort.captures > 0)
    ).all():
        captures[day][flaw] = captures[day].get(flaw, 0) + count
    catch = {
        day: (individuals, backward)
        for day, individuals, backward in rows_of(
            select(
                col(DailyCatch.day), func.sum(DailyCatch.individuals), func.sum(DailyCatch.backward)
            )
            .where(DailyCatch.trap_id == trap.id, col(DailyCatch.day).between(first, last))
            .group_by(col(DailyCatch.day))
        ).all()
    }
    calendar = Calendar(db, trap)
    schedules = [(_counter(one), since, until) for one, since, until in _schedules(db, trap, now)]
    result = []
    dates = days_between(first, last)
    starts = [start_of(day, trap.mode, calendar).astimezone(UTC) for day in [*dates, last + DAY]]
    for day, span in zip(dates, pairwise(starts), strict=True):
        expected = sum(_due(*each, *span) for each in schedules) if schedules else None
        unusable = captures.get(day, {})
        usable = unusable.pop("", 0)
        individuals, backward = catch.get(day, (0, 0))
        known = usable or individuals
        result.append(
            TrapDay(
                day=day,
                expected=expected,
                usable=usable,
                unusable=unusable,
                individuals=individuals if known else None,
                backward=backward,
                missing=None if known else _why_missing(unusable, expected),
            )
        )
    if any(day.missing for day in result):
        _explain_gaps(db, trap, calendar, result)
    return result


def _why_missing(unusable: dict[str, int], expected: int | None) -> str:
    if unusable:
        return f"no usable capture ({max(unusable, key=unusable.__getitem__)})"
    return "no capture was due" if expected == 0 else _SILENT


def _explain_gaps(db: Session, trap: Trap, calendar: Calendar, days: list[TrapDay]) -> None:
    """Where the trap has said why it took nothing."""
    since, until = (start_of(d, trap.mode, calendar) for d in (days[0].day, days[-1].day + DAY))
    gaps = select(GapRow.time, GapRow.last, GapRow.reason).where(
        GapRow.trap_id == trap.id, GapRow.time < until, GapRow.last >= since
    )
    silent = [day for day in days if day.missing == _SILENT]
    for start, end, reason in db.exec(gaps) if silent else ():
        first, last = (calendar.day_of(trap.mode or "", when) for when in (start, end))
        for day in silent:
            if first <= day.day <= last:
                day.missing = _GAP_REASONS[reason]


def _schedules(
    db: Session, trap: Trap, now: datetime
) -> Iterator[tuple[Schedule, datetime, datetime]]:
    """Each schedule that the trap has run, with the span for which it did."""
    setups = db.exec(
        select(SetupRow.time, SetupRow.settings_json, DEPLOYED_UNTIL)
        .join_from(SetupRow, Trap)
        .where(SetupRow.trap_id == trap.id)
        .order_by(col(SetupRow.time), col(SetupRow.number))
    ).all()
    changes = [time for time, _, _ in setups[1:]]
    for (since, settings_json, taken_in), changed in zip(setups, [*changes, now], strict=False):
        if schedule := schedule_of(settings_json):
            yield schedule, since, min(filter(None, (changed, now, taken_in, trap.revoked_at)))


def _due(count: _Count, since: datetime, until: datetime, start: datetime, end: datetime) -> int:
    since, until = max(since, start), min(until, end)
    return count(since, until) if since < until else 0


@lru_cache(maxsize=128)
def _counter(schedule: Schedule) -> _Count:
    """It remembers each day's answer. A schedule is slow to hash, so it is no part of that key."""
    return lru_cache(maxsize=512)(schedule.count)

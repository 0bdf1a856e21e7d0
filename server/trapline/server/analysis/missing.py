"""The days on which a trap should have worked and did not, each with its reason."""

from datetime import date, datetime, timedelta
from itertools import groupby

from sqlmodel import Session, col, select

from trapline.server.analysis.series import Series
from trapline.server.days import Calendar
from trapline.server.selection import Placement, Selection
from trapline.server.tables import CaptureRow, Trap
from trapline.server.tallies.trap_days import DAY, trap_days

_RETIRED_AFTER = timedelta(days=60)


def missing_days(
    session: Session, placement: Placement, selection: Selection, series: Series, now: datetime
) -> dict[int, str]:
    """By ordinal, from the deployment's first capture on, even if that is not selected."""
    taken = col(CaptureRow.time)
    captures = select(col(CaptureRow.day), taken).where(
        placement.holds(CaptureRow), ~col(CaptureRow.test)
    )
    first, last = (
        session.exec(captures.order_by(end).limit(1)).first() for end in (taken, taken.desc())
    )
    if not (first and last):
        return {}
    until = max(last[0], _due_until(session, placement, last[1], now) or date.min)
    since, until = (
        max(first[0], selection.first or date.min),
        min(until, selection.last or date.max),
    )
    span = range(since.toordinal(), until.toordinal() + 1)
    worked = set(series.captures.day[series.captures.usable].tolist())
    return _reasons(session, placement.trap, [day for day in span if day not in worked], now)


def _due_until(
    session: Session, placement: Placement, last_capture: datetime, now: datetime
) -> date | None:
    """The last whole day of a deployment, for a trap that is expected to report."""
    trap, deployment = placement.trap, placement.deployment
    ends = [now, trap.revoked_at, placement.until, deployment.end if deployment else None]
    end = min(time for time in ends if time)
    if trap.imported or trap.mode != placement.mode or end - last_capture > _RETIRED_AFTER:
        return None
    return Calendar(session, trap).day_of(placement.mode, end) - DAY


def _reasons(session: Session, trap: Trap, days: list[int], now: datetime) -> dict[int, str]:
    """In the words of the trap's own page, which is asked about one unbroken run at a time."""
    reasons = {}
    for _, run in groupby(enumerate(days), lambda placed: placed[1] - placed[0]):
        dates = [date.fromordinal(day) for _, day in run]
        for day in trap_days(session, trap, dates[0], dates[-1], now):
            reasons[day.day.toordinal()] = day.missing or "the trap was elsewhere"
    return reasons

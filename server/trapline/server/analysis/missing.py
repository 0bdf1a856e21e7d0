"""The days on which a trap should have worked and did not, each with its reason."""

from datetime import date, datetime, timedelta

from sqlmodel import Session, col, func, select

from trapline.server.analysis.series import Series
from trapline.server.days import Calendar
from trapline.server.selection import Placement
from trapline.server.tables import CaptureRow, GapRow

_DAY = timedelta(days=1)
_RETIRED_AFTER = timedelta(days=60)
_GAPS = {
    "off": "the trap was off",
    "battery": "the battery was flat",
    "disk": "the disk was full",
    "clock": "the clock was not set",
    "busy": "the trap was busy",
}


def missing_days(
    session: Session, placement: Placement, series: Series, now: datetime
) -> dict[int, str]:
    """By ordinal, from the series' first capture on."""
    captures = series.captures
    if not len(captures.day):
        return {}
    due = _due_until(session, placement, now) or date.min
    span = range(captures.day.min(), max(captures.day.max(), due.toordinal()) + 1)
    worked = set(captures.day[captures.usable].tolist())
    return _reasons(session, placement, [date.fromordinal(d) for d in span if d not in worked])


def _due_until(session: Session, placement: Placement, now: datetime) -> date | None:
    """The last whole day of a deployment, for a trap that is expected to report."""
    trap, deployment = placement.trap, placement.deployment
    if trap.imported or trap.mode != placement.mode:
        return None
    ends = [now, trap.revoked_at, placement.until, deployment.end if deployment else None]
    end = min(time for time in ends if time)
    last = session.exec(select(func.max(CaptureRow.time)).where(placement.holds(CaptureRow))).one()
    if last is None or end - last > _RETIRED_AFTER:
        return None
    return Calendar(session, trap).day_of(placement.mode, end) - _DAY


def _reasons(session: Session, placement: Placement, days: list[date]) -> dict[int, str]:
    """By ordinal, for days that have no usable capture."""
    if not days:
        return {}
    found = dict.fromkeys(days, "nothing was received")
    calendar = Calendar(session, placement.trap)
    for gap in session.exec(select(GapRow).where(GapRow.trap_id == placement.trap.id)):
        first, last = (calendar.day_of(placement.mode, time) for time in (gap.time, gap.last))
        found |= {day: _GAPS[gap.reason] for day in days if first <= day <= last}
    spoilt = (
        select(col(CaptureRow.day), col(CaptureRow.unusable))
        .where(placement.holds(CaptureRow), col(CaptureRow.unusable).is_not(None))
        .group_by(col(CaptureRow.day), col(CaptureRow.unusable))
        .order_by(func.count())
    )
    found |= {day: f"no usable capture: {why}" for day, why in session.exec(spoilt) if day in found}
    return {day.toordinal(): reason for day, reason in found.items()}

"""The day that a record belongs to, by the clock of the place where its trap then stood."""

from bisect import bisect_right
from datetime import date, datetime
from zoneinfo import ZoneInfo

from sqlalchemy import bindparam, update
from sqlmodel import Session, col, select

from trapline.server.tables import CaptureRow, Deployment, IndividualRow, Trap
from trapline.shared.nights import night_of

_ROWS_AT_ONCE = 10_000
_STAYS = (
    select(Deployment.start, Deployment.timezone)
    .where(Deployment.trap_id == bindparam("trap_id"))
    .order_by(col(Deployment.start))
)


class Calendar:
    def __init__(self, session: Session, trap: Trap) -> None:
        stays = session.exec(_STAYS, params={"trap_id": trap.id}).all()
        self._zones = [ZoneInfo(stays[0][1] if stays else trap.timezone)]
        self._changes: list[datetime] = []
        for start, zone in stays:
            if zone != self._zones[-1].key:
                self._changes.append(start)
                self._zones.append(ZoneInfo(zone))

    def zone_at(self, time: datetime) -> ZoneInfo:
        return self._zones[bisect_right(self._changes, time)]

    def day_of(self, mode: str, time: datetime) -> date:
        zone = self.zone_at(time)
        return night_of(time, zone) if mode == "moth" else time.astimezone(zone).date()

    def same_as(self, other: "Calendar") -> bool:
        return (self._zones, self._changes) == (other._zones, other._changes)

    def rewrite_days(self, session: Session, trap_id: int) -> None:
        """Mend the trap's stored records after a change of zone."""
        for table, time in (
            (CaptureRow, CaptureRow.time),
            (IndividualRow, IndividualRow.first_seen),
        ):
            rows = select(col(table.id), col(table.mode), col(time), col(table.day))
            rows = rows.where(table.trap_id == trap_id)
            moved = [
                {"id": row_id, "day": right}
                for row_id, mode, when, day in session.exec(
                    rows.execution_options(yield_per=_ROWS_AT_ONCE)
                )
                if (right := self.day_of(mode, when)) != day
            ]
            if moved:
                session.execute(update(table), moved)

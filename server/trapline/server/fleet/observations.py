"""The latest that the server knows of each trap."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache

from pydantic import ValidationError
from sqlalchemy import ScalarSelect, bindparam
from sqlalchemy.orm import aliased
from sqlmodel import Session, col, or_, select

from trapline.server.tables import CaptureRow, Deployment, HealthRow, SetupRow, Trap
from trapline.shared.schedule import Schedule
from trapline.shared.settings.trap import TrapSettings

# A record dated later than this comes from a wrong clock, and must not hide those that follow it.
_CLOCK_LEAD = timedelta(hours=1)


@dataclass(frozen=True)
class Observation:
    trap: Trap
    health: HealthRow | None
    setup: SetupRow | None
    last_capture: datetime | None  # the last scheduled one that gave a picture, usable or not
    deployed_until: datetime | None

    @property
    def settings(self) -> TrapSettings | None:
        return settings_of(self.setup.settings_json) if self.setup else None

    @property
    def schedule(self) -> Schedule | None:
        return schedule_of(self.setup.settings_json) if self.setup else None

    @property
    def faults(self) -> dict[str, str]:
        return {fault[0]: fault[1] for fault in self.health.faults} if self.health else {}


@lru_cache(maxsize=4096)
def settings_of(settings_json: str) -> TrapSettings | None:
    """None if they come from a newer firmware, with settings that this version lacks."""
    try:
        return TrapSettings.model_validate_json(settings_json)
    except ValidationError:
        return None


@lru_cache(maxsize=4096)
def schedule_of(settings_json: str) -> Schedule | None:
    settings = settings_of(settings_json)
    return settings.capture_schedule() if settings else None


def latest_id(table: type[HealthRow | SetupRow]) -> ScalarSelect[int]:
    """A subquery for the id of `Trap`'s newest record; give it `horizon(now)`.

    Time picks the store and the number picks the record, since a clock can jump back.
    """
    dated, numbered = aliased(table), aliased(table)
    series = (
        select(dated.series_id)
        .where(dated.trap_id == Trap.id, dated.time <= bindparam("horizon"))
        .order_by(col(dated.time).desc())
        .limit(1)
        .correlate(Trap)
        .scalar_subquery()
    )
    newest = select(numbered.id).where(numbered.series_id == series)
    return newest.order_by(col(numbered.number).desc()).limit(1).correlate(Trap).scalar_subquery()


def horizon(now: datetime) -> dict[str, datetime]:
    return {"horizon": now + _CLOCK_LEAD}


_LAST_CAPTURE = (
    select(CaptureRow.time)
    .where(CaptureRow.trap_id == Trap.id, CaptureRow.time <= bindparam("horizon"))
    .where(~col(CaptureRow.test))
    .where(or_(col(CaptureRow.unusable).is_(None), CaptureRow.unusable != "failed"))
    .order_by(col(CaptureRow.time).desc())
    .limit(1)
    .scalar_subquery()
)
# The end of `Trap`'s latest deployment, if it has been given one.
DEPLOYED_UNTIL = (
    select(col(Deployment.end))
    .where(Deployment.trap_id == Trap.id)
    .order_by(col(Deployment.start).desc())
    .limit(1)
    .scalar_subquery()
)
_OBSERVATIONS = (
    select(Trap, HealthRow, SetupRow, _LAST_CAPTURE)
    .add_columns(DEPLOYED_UNTIL)
    .select_from(Trap)
    .outerjoin(HealthRow, col(HealthRow.id) == latest_id(HealthRow))
    .outerjoin(SetupRow, col(SetupRow.id) == latest_id(SetupRow))
    .where(col(Trap.id).in_(bindparam("ids", expanding=True)))
)


def observe(db: Session, trap_ids: Sequence[int], now: datetime) -> list[Observation]:
    """Of those traps that exist, in the order asked."""
    rows = db.execute(_OBSERVATIONS, {"ids": list(trap_ids)} | horizon(now))
    found = {row[0].id: Observation(*row) for row in rows}
    return [found[trap_id] for trap_id in trap_ids if trap_id in found]

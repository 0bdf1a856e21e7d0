"""The fleet as a list, and each trap's state."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Depends, Query
from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, case
from sqlmodel import Session, col, func, or_, select

from trapline.server.fleet.kinds import URGENT_KINDS
from trapline.server.fleet.observations import Observation, horizon, latest_id, observe
from trapline.server.fleet.status import Status, status_of
from trapline.server.fleet.tables import Alert
from trapline.server.tables import CaptureRow, Deployment, HealthRow, Trap
from trapline.server.tallies.tables import DailyCatch, DailyEffort, TrapCatch
from trapline.server.tallies.trap_days import days_between
from trapline.server.web.dependencies import Db, Id, Now
from trapline.server.web.errors import found
from trapline.server.web.fields import Filled, Line, PageNumber
from trapline.shared.records import ModeName

router = APIRouter(tags=["Traps"])

TRAPS_ON_PAGE = 20
RECENT_DAYS = 7

Sort = Literal["name", "status", "contact", "battery", "disk", "backlog", "recent", "total"]


class TrapFilter(Filled):
    q: Line = Field("", description="Part of the name, the group or the place")
    mode: ModeName | None = None


class TrapListing(TrapFilter):
    sort: Sort = "name"
    reverse: bool = False
    page: PageNumber = 1


class TrapView(BaseModel):
    id: int
    name: str
    mode: str | None
    group: str
    notes: str
    place: str
    simulated: bool
    timezone: str
    latitude: float | None
    longitude: float | None
    status: Status
    open_alerts: int
    last_contact: datetime | None
    software: str | None
    battery_v: float | None
    disk_free_mb: int | None
    temperature_c: float | None
    humidity_percent: float | None
    backlog_records: int
    backlog_bytes: int
    picture: str | None = Field(description="The latest preview's hash, for /images/")
    individuals: int = Field(description="All that count. In a duct, passages.")
    recent: int | None = Field(description="Those of `recent_days`; null if all are missing")
    recent_days: dict[date, int | None] = Field(description="A day that is missing is null")


class TrapList(BaseModel):
    total: int
    pages: int
    traps: list[TrapView]


def _trap(db: Db, trap_id: Id) -> Trap:
    return found(db.get(Trap, trap_id), "trap")


TheTrap = Annotated[Trap, Depends(_trap)]


def _latest(table: type[CaptureRow | Deployment], column: Any, by: Any, *where: Any) -> Any:
    rows = select(column).where(table.trap_id == Trap.id, *where)
    return rows.order_by(by.desc()).limit(1).scalar_subquery()


_PLACE = _latest(Deployment, Deployment.place, Deployment.start)
_PICTURE = _latest(
    CaptureRow,
    CaptureRow.preview_sha256,
    CaptureRow.time,
    col(CaptureRow.preview_sha256).is_not(None),
)
_TOTAL = select(TrapCatch.individuals).where(TrapCatch.trap_id == Trap.id).scalar_subquery()
_OPEN = Alert.trap_id == Trap.id, col(Alert.closed_at).is_(None)
_ALERTS = select(func.count()).select_from(Alert).where(*_OPEN).scalar_subquery()
# 2 with an urgent alert, 1 with another, and null with none.
SEVERITY = (
    select(func.max(case((col(Alert.kind).in_(URGENT_KINDS), 2), else_=1)))
    .where(*_OPEN)
    .scalar_subquery()
)
_EXTRAS = select(Trap.id, _PLACE, _PICTURE, _TOTAL).add_columns(_ALERTS)
_BATTERY, _DISK = (
    select(reading).where(HealthRow.id == latest_id(HealthRow)).scalar_subquery()
    for reading in (col(HealthRow.battery_v), col(HealthRow.disk_free_mb))
)


@router.get("/traps")
def list_traps(db: Db, now: Now, listing: Annotated[TrapListing, Query()]) -> TrapList:
    """A page of the fleet. Each order puts first the traps that most want attention."""
    wanted = matching(listing)
    total = db.exec(select(func.count()).select_from(Trap).where(*wanted)).one()
    key, descending = _order(listing.sort, now)
    order = (key.desc() if descending != listing.reverse else key.asc()).nulls_last()
    page = select(Trap.id).where(*wanted).order_by(order, col(Trap.name))
    page = page.offset((listing.page - 1) * TRAPS_ON_PAGE).limit(TRAPS_ON_PAGE)
    ids = db.exec(page, params=horizon(now)).all()
    return TrapList(total=total, pages=-(-total // TRAPS_ON_PAGE), traps=_views(db, ids, now))


@router.get("/traps/{trap_id}")
def show_trap(db: Db, now: Now, trap: TheTrap) -> TrapView:
    return _views(db, [trap.id], now)[0]


def matching(wanted: TrapFilter) -> list[ColumnElement[bool]]:
    conditions = [col(Trap.mode) == wanted.mode] if wanted.mode else []
    if wanted.q:
        texts = col(Trap.name), col(Trap.group), _PLACE
        conditions.append(or_(*(text.icontains(wanted.q, autoescape=True) for text in texts)))
    return conditions


def recent_since(now: datetime) -> date:
    """One date for the whole fleet, so that traps in different zones can be ranked."""
    return now.date() - timedelta(days=RECENT_DAYS - 1)


def _order(sort: Sort, now: datetime) -> tuple[Any, bool]:
    """What to sort by, and whether the largest comes first."""
    recent = select(func.sum(DailyCatch.individuals)).where(
        DailyCatch.trap_id == Trap.id, DailyCatch.day >= recent_since(now)
    )
    orders: dict[Sort, tuple[Any, bool]] = {
        "name": (func.lower(Trap.name), False),
        "status": (func.coalesce(SEVERITY, 0), True),
        "contact": (col(Trap.last_contact), False),
        "battery": (_BATTERY, False),
        "disk": (_DISK, False),
        "backlog": (col(Trap.backlog_bytes), True),
        "recent": (recent.scalar_subquery(), True),
        "total": (_TOTAL, True),
    }
    return orders[sort]


def _views(db: Session, ids: Sequence[int], now: datetime) -> list[TrapView]:
    extras = {row[0]: row[1:] for row in db.execute(_EXTRAS.where(col(Trap.id).in_(ids)))}
    catches = _recent_catches(db, ids, recent_since(now))
    return [
        _view(seen, now, catches[seen.trap.id], *extras[seen.trap.id])
        for seen in observe(db, ids, now)
    ]


def _recent_catches(db: Session, ids: Sequence[int], since: date) -> dict[int, dict[date, int]]:
    """By trap and day, without the days that are missing."""
    catches: dict[int, dict[date, int]] = defaultdict(dict)
    watched = select(DailyEffort.trap_id, col(DailyEffort.day)).where(
        col(DailyEffort.trap_id).in_(ids),
        DailyEffort.day >= since,
        DailyEffort.unusable == "",
        DailyEffort.captures > 0,
    )
    for trap_id, day in db.exec(watched):
        catches[trap_id][day] = 0
    for trap_id, day, individuals in db.exec(
        select(DailyCatch.trap_id, col(DailyCatch.day), func.sum(DailyCatch.individuals))
        .where(col(DailyCatch.trap_id).in_(ids), DailyCatch.day >= since)
        .group_by(col(DailyCatch.trap_id), col(DailyCatch.day))
    ):
        if individuals:
            catches[trap_id][day] = individuals
    return catches


def _view(
    seen: Observation,
    now: datetime,
    catch: dict[date, int],
    place: str | None,
    picture: str | None,
    individuals: int | None,
    open_alerts: int,
) -> TrapView:
    trap = seen.trap
    readings = ("battery_v", "disk_free_mb", "temperature_c", "humidity_percent")
    return TrapView.model_validate(
        vars(trap)
        | {name: seen.health and getattr(seen.health, name) for name in readings}
        | {
            "place": place or "",
            "status": status_of(seen, now),
            "open_alerts": open_alerts,
            "last_contact": trap.last_contact
            and trap.last_contact.astimezone(ZoneInfo(trap.timezone)),
            "software": seen.setup and seen.setup.software,
            "picture": picture,
            "individuals": individuals or 0,
            "recent": sum(catch.values()) if catch else None,
            "recent_days": dict.fromkeys(days_between(recent_since(now), now.date())) | catch,
        }
    )

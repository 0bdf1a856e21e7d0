"""The fleet at a glance: who needs a visit, and where the traps stand."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field
from sqlalchemy import case
from sqlmodel import col, func, select

from trapline.server.fleet.kinds import URGENT_KINDS, VISIT_KINDS
from trapline.server.fleet.tables import Alert
from trapline.server.tables import Trap
from trapline.server.tallies.tables import TrapCatch
from trapline.server.web.api.alerts import ALERTS_WITH_TRAPS, AlertView, alert_view
from trapline.server.web.api.traps import SEVERITY, TrapFilter, matching
from trapline.server.web.dependencies import Db

router = APIRouter(tags=["Traps"])

TRAPS_NAMED = 6


class Attention(BaseModel):
    trap_id: int
    trap: str
    visit: bool
    alerts: list[AlertView]


class Fleet(BaseModel):
    traps: int
    individuals: int
    need_a_visit: int = Field(description="How many traps")
    open_alerts: int
    attention: list[Attention] = Field(description="The traps that most need it; /alerts has all")


class Pin(BaseModel):
    id: int
    name: str
    latitude: float
    longitude: float
    tone: Literal["good", "warn", "bad", "idle"]


_OPEN = col(Alert.closed_at).is_(None)
_VISIT = col(Alert.kind).in_(VISIT_KINDS)
_TOTALS = select(
    select(func.count()).select_from(Trap).scalar_subquery(),
    select(func.coalesce(func.sum(TrapCatch.individuals), 0)).scalar_subquery(),
    select(func.count(col(Alert.trap_id).distinct())).where(_OPEN, _VISIT).scalar_subquery(),
    select(func.count()).select_from(Alert).where(_OPEN).scalar_subquery(),
)
_WORST = (
    select(Alert.trap_id)
    .where(_OPEN)
    .group_by(col(Alert.trap_id))
    .order_by(
        func.max(case((col(Alert.kind).in_(URGENT_KINDS), 1), else_=0)).desc(),
        func.max(case((_VISIT, 1), else_=0)).desc(),
        func.min(Alert.opened_at),
        col(Alert.trap_id),
    )
    .limit(TRAPS_NAMED)
)


@router.get("/fleet")
def show_fleet(db: Db) -> Fleet:
    traps, individuals, need_a_visit, open_alerts = db.exec(_TOTALS).one()
    alerts: dict[int, list[AlertView]] = {trap_id: [] for trap_id in db.exec(_WORST)}
    theirs = ALERTS_WITH_TRAPS.where(_OPEN, col(Alert.trap_id).in_(alerts))
    for row in db.exec(theirs.order_by(col(Alert.id))) if alerts else ():
        alerts[row[0].trap_id].append(alert_view(*row))
    attention = [
        Attention(trap_id=trap_id, trap=own[0].trap, visit=any(a.visit for a in own), alerts=own)
        for trap_id, own in alerts.items()
        if own
    ]
    return Fleet(
        traps=traps,
        individuals=individuals,
        need_a_visit=need_a_visit,
        open_alerts=open_alerts,
        attention=attention,
    )


@router.get("/map")
def show_map(db: Db, wanted: Annotated[TrapFilter, Query()]) -> list[Pin]:
    """Every trap that has a position, coloured by its open alerts."""
    tone = case(
        {2: "bad", 1: "warn"},
        value=SEVERITY,
        else_=case(
            (col(Trap.last_contact).is_(None) | col(Trap.revoked_at).is_not(None), "idle"),
            else_="good",
        ),
    )
    placed = select(Trap.id, Trap.name, col(Trap.latitude), col(Trap.longitude)).add_columns(tone)
    rows = db.execute(placed.where(col(Trap.latitude).is_not(None), *matching(wanted)))
    return [Pin(id=i, name=n, latitude=y, longitude=x, tone=t) for i, n, y, x, t in rows]

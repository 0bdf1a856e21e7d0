"""Alerts, pest thresholds, and the channels that alerts go out on."""

from datetime import datetime
from typing import Annotated
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field
from sqlmodel import col, func, or_, select

from trapline.server.fleet import notices
from trapline.server.fleet.kinds import KINDS
from trapline.server.fleet.tables import Alert, Channel, Threshold
from trapline.server.tables import Trap
from trapline.server.taxa import accepted_name, lineage
from trapline.server.web.dependencies import Admin, Db, Id, TheServer
from trapline.server.web.errors import found
from trapline.server.web.fields import Filled, Line, PageNumber, Paragraph, RowId
from trapline.shared.errors import UserError

router = APIRouter(tags=["Alerts"])

ALERTS_ON_PAGE = 20
MAX_RULES = 200  # thresholds, and channels

ALERTS_WITH_TRAPS = select(Alert, Trap.name, Trap.timezone).join(Trap)


class AlertFilter(Filled):
    trap: RowId | None = None
    closed: bool = False
    page: PageNumber = 1


class AlertView(BaseModel):
    id: int
    trap_id: int
    trap: str
    kind: str
    heading: str
    detail: str
    advice: str
    visit: bool = Field(description="Whether someone has to go to the trap")
    urgent: bool
    opened_at: datetime
    closed_at: datetime | None


class AlertList(BaseModel):
    alerts: list[AlertView]
    more: bool


class NewThreshold(Filled):
    taxon: Line = Field("", description="With everything below it; empty for any insect")
    count: int = Field(ge=1, le=1_000_000)
    days: int = Field(ge=1, le=366)
    traps: Line = Field("", description="The name of a trap or a group; empty for every trap")


class ThresholdView(NewThreshold):
    id: int


class NewChannel(BaseModel):
    url: Paragraph = Field(description="An Apprise URL")
    label: Line = ""


class ChannelView(BaseModel):
    id: int
    label: str
    service: str
    failing_since: datetime | None


def alert_view(alert: Alert, trap: str, timezone: str) -> AlertView:
    zone = ZoneInfo(timezone)
    return AlertView(
        id=alert.id,
        trap_id=alert.trap_id,
        trap=trap,
        kind=alert.kind,
        detail=alert.detail,
        opened_at=alert.opened_at.astimezone(zone),
        closed_at=alert.closed_at and alert.closed_at.astimezone(zone),
        **KINDS[alert.kind]._asdict(),
    )


@router.get("/alerts")
def list_alerts(db: Db, wanted: Annotated[AlertFilter, Query()]) -> AlertList:
    """The open alerts, or the closed ones, newest first."""
    closed_at = col(Alert.closed_at)
    query = ALERTS_WITH_TRAPS.where(
        closed_at.is_not(None) if wanted.closed else closed_at.is_(None)
    )
    if wanted.trap:
        query = query.where(Alert.trap_id == wanted.trap)
    query = query.order_by(closed_at.desc(), col(Alert.id).desc())
    rows = db.exec(query.offset((wanted.page - 1) * ALERTS_ON_PAGE).limit(ALERTS_ON_PAGE + 1)).all()
    alerts = [alert_view(*row) for row in rows[:ALERTS_ON_PAGE]]
    return AlertList(alerts=alerts, more=len(rows) > ALERTS_ON_PAGE)


@router.get("/thresholds")
def list_thresholds(db: Db) -> list[ThresholdView]:
    rows = db.exec(select(Threshold).order_by(col(Threshold.id)))
    return [ThresholdView(**row.model_dump()) for row in rows]


@router.post("/thresholds", status_code=201)
def add_threshold(server: TheServer, _: Admin, new: NewThreshold) -> ThresholdView:
    """Keep an alert open while one trap has caught `count` or more in the last `days`."""
    with server.database.write() as db:
        # A misspelt name would never raise the alert, and nobody would know.
        if new.taxon and not lineage(db, new.taxon):
            raise UserError(f"no taxon named {new.taxon} is known here")
        named = select(Trap.id).where(or_(Trap.name == new.traps, Trap.group == new.traps))
        if new.traps and db.exec(named).first() is None:
            raise UserError(f"there is no trap or group named {new.traps}")
        if db.exec(select(func.count()).select_from(Threshold)).one() >= MAX_RULES:
            raise UserError(f"there are {MAX_RULES} thresholds; remove one first")
        row = Threshold(**new.model_dump())
        row.taxon = new.taxon and accepted_name(db, new.taxon)
        db.add(row)
    return ThresholdView(**row.model_dump())


@router.delete("/thresholds/{threshold_id}", status_code=204)
def remove_threshold(server: TheServer, _: Admin, threshold_id: Id) -> None:
    with server.database.write() as db:
        db.delete(found(db.get(Threshold, threshold_id), "threshold"))


@router.get("/channels")
def list_channels(db: Db, _: Admin) -> list[ChannelView]:
    """Their URLs hold passwords, and are never given out."""
    rows = db.exec(select(Channel).order_by(col(Channel.id)))
    return [ChannelView(**row.model_dump()) for row in rows]


@router.post("/channels", status_code=201)
def add_channel(server: TheServer, _: Admin, new: NewChannel) -> ChannelView:
    channel = notices.new_channel(new.label, new.url.strip())
    with server.database.write() as db:
        if db.exec(select(func.count()).select_from(Channel)).one() >= MAX_RULES:
            raise UserError(f"there are {MAX_RULES} channels; remove one first")
        db.add(channel)
    return ChannelView(**channel.model_dump())


@router.post("/channels/{channel_id}/test", status_code=204)
def try_channel(db: Db, _: Admin, channel_id: Id) -> None:
    """Send a message now."""
    channel = found(db.get(Channel, channel_id), "channel")
    if not notices.send(channel, "trapline: a test", "Alerts will reach you here."):
        raise UserError(f"{channel.label} did not take the message; check its address")


@router.delete("/channels/{channel_id}", status_code=204)
def remove_channel(server: TheServer, _: Admin, channel_id: Id) -> None:
    with server.database.write() as db:
        db.delete(found(db.get(Channel, channel_id), "channel"))

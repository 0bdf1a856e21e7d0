"""What is wanted of the traps, what they have applied, and what the server set aside."""

import json
from datetime import datetime
from typing import Annotated
from zoneinfo import ZoneInfo

import tomlkit
from fastapi import APIRouter, Query
from pydantic import BaseModel, Field
from sqlmodel import col, func, or_, select

from trapline.server.fleet.observations import observe
from trapline.server.sync.orders import pushed_settings
from trapline.server.sync.tables import OrderRow, SetAside
from trapline.server.tables import Trap
from trapline.server.web.api.traps import TheTrap
from trapline.server.web.dependencies import Db, Now
from trapline.server.web.fields import Filled, Line, PageNumber, RowId
from trapline.shared.settings.trap import Table
from trapline.shared.sync.messages import STANDING_ORDERS

router = APIRouter(tags=["Managing traps"])

ON_PAGE = 20


class OrderView(BaseModel):
    kind: str
    text: str = Field(description="Settings as TOML, or the name of a model or of software")
    state: str = Field(
        description="wanted, received, applied, rolled_back, refused, replaced or expired"
    )
    detail: str = Field(description="The trap's own words")
    issued: datetime
    issued_by: str
    answered_at: datetime | None


class OrderList(BaseModel):
    orders: list[OrderView]
    more: bool


class Settings(BaseModel):
    running: str | None = Field(description="As TOML, without defaults. Null until it reports.")
    sent: str = Field(description="What the server lays over its trap.toml, as TOML")


class Standing(BaseModel):
    wanted: OrderView = Field(description="The last that was sent")
    applied: OrderView | None = Field(description="The last that the trap took up and kept")


class TrapUpdates(BaseModel):
    id: int
    name: str
    group: str
    updates: dict[str, Standing] = Field(description="By kind: settings, model and software")


class UpdateList(BaseModel):
    groups: list[str]
    total: int
    traps: list[TrapUpdates]
    more: bool


class UpdateFilter(Filled):
    target: Line = Field("", description="The name of a trap or of a group")
    page: PageNumber = 1


class AsideFilter(Filled):
    trap: RowId | None = None
    page: PageNumber = 1


class Aside(BaseModel):
    id: int
    trap_id: int | None = Field(description="Null for a sender that is not enrolled")
    trap: str | None
    reason: str
    count: int
    last_at: datetime


class AsideList(BaseModel):
    messages: list[Aside]
    more: bool


@router.get("/traps/{trap_id}/orders")
def list_orders(db: Db, trap: TheTrap, page: Annotated[PageNumber, Query()] = 1) -> OrderList:
    """All that was sent to a trap, newest first."""
    own = select(OrderRow).filter_by(trap_id=trap.id).order_by(col(OrderRow.id).desc())
    rows = db.exec(own.offset((page - 1) * ON_PAGE).limit(ON_PAGE + 1)).all()
    return OrderList(orders=[_order(row, trap) for row in rows[:ON_PAGE]], more=len(rows) > ON_PAGE)


@router.get("/traps/{trap_id}/settings")
def show_settings(db: Db, now: Now, trap: TheTrap) -> Settings:
    settings = observe(db, [trap.id], now)[0].settings
    running = settings and _toml(settings.model_dump(mode="json", exclude_defaults=True))
    return Settings(running=running, sent=_toml(pushed_settings(db, trap)))


@router.get("/updates")
def list_updates(db: Db, wanted: Annotated[UpdateFilter, Query()]) -> UpdateList:
    """Each enrolled trap's settings, model and software, as wanted and as applied."""
    enrolled = [~col(Trap.imported), col(Trap.revoked_at).is_(None)]
    groups = db.exec(select(Trap.group).where(*enrolled, Trap.group != "").distinct()).all()
    if wanted.target:
        enrolled.append(or_(Trap.name == wanted.target, Trap.group == wanted.target))
    total = db.exec(select(func.count()).select_from(Trap).where(*enrolled)).one()
    page = select(Trap).where(*enrolled).order_by(col(Trap.name))
    traps = {t.id: t for t in db.exec(page.offset((wanted.page - 1) * ON_PAGE).limit(ON_PAGE))}
    listed = {
        t.id: TrapUpdates(id=t.id, name=t.name, group=t.group, updates={}) for t in traps.values()
    }
    # The newest in each state holds both the newest of all and the newest that was applied.
    newest = (
        select(func.max(OrderRow.id))
        .where(col(OrderRow.trap_id).in_(traps), col(OrderRow.kind).in_(STANDING_ORDERS))
        .group_by(col(OrderRow.trap_id), col(OrderRow.kind), col(OrderRow.state))
    )
    for row in db.exec(
        select(OrderRow).where(col(OrderRow.id).in_(newest)).order_by(col(OrderRow.id))
    ):
        order, updates = _order(row, traps[row.trap_id]), listed[row.trap_id].updates
        before = updates[row.kind].applied if row.kind in updates else None
        applied = order if order.state == "applied" else before
        updates[row.kind] = Standing(wanted=order, applied=applied)
    more = wanted.page * ON_PAGE < total
    return UpdateList(groups=sorted(groups), total=total, traps=list(listed.values()), more=more)


@router.get("/set-aside")
def list_set_aside(db: Db, wanted: Annotated[AsideFilter, Query()]) -> AsideList:
    """Messages that were not taken in as they came, by reason, newest first."""
    query = select(SetAside, Trap.name, Trap.timezone).outerjoin(Trap)
    if wanted.trap:
        query = query.where(SetAside.trap_id == wanted.trap)
    query = query.order_by(col(SetAside.last_at).desc(), col(SetAside.id))
    rows = db.exec(query.offset((wanted.page - 1) * ON_PAGE).limit(ON_PAGE + 1)).all()
    messages = [
        Aside.model_validate(
            vars(row) | {"trap": name, "last_at": row.last_at.astimezone(ZoneInfo(zone or "UTC"))}
        )
        for row, name, zone in rows[:ON_PAGE]
    ]
    return AsideList(messages=messages, more=len(rows) > ON_PAGE)


def _order(row: OrderRow, trap: Trap) -> OrderView:
    zone = ZoneInfo(trap.timezone)
    view = OrderView.model_validate(row, from_attributes=True)
    view.issued = row.issued.astimezone(zone)
    view.answered_at = row.answered_at and row.answered_at.astimezone(zone)
    if row.kind == "settings":
        view.text = _toml(json.loads(row.text))
    return view


def _toml(table: Table) -> str:
    return tomlkit.dumps(_without_nulls(table)).strip()


def _without_nulls(table: Table) -> Table:
    """TOML has no null."""
    return {
        name: _without_nulls(value) if isinstance(value, dict) else value
        for name, value in table.items()
        if value is not None
    }

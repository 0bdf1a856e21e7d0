"""The reply to a trap's hello: the time, its orders, and whatever the server has lost."""

from datetime import datetime, timedelta

import msgspec
from sqlalchemy import bindparam
from sqlmodel import Session, col, select

from trapline.server.sync.set_aside import set_aside
from trapline.server.sync.tables import Ledger, OrderRow
from trapline.server.tables import Trap
from trapline.shared.sync.messages import MAX_ORDERS, STANDING_ORDERS, Hello, Mark, Order, Welcome

# These speak of the present: obeyed days late, "new card" would split a card in two.
_SHELF_LIFE = {"capture_now": timedelta(days=1), "new_card": timedelta(days=1)}
# An answer never moves an order back, so late and repeated answers do no harm.
_PROGRESS = {"received": 1, "applied": 2, "rolled_back": 3, "refused": 3}

_MARKS = select(Ledger.run, Ledger.number).where(
    Ledger.trap_id == bindparam("trap_id"), col(Ledger.run).in_(bindparam("runs", expanding=True))
)
_OPEN_ORDERS = (
    select(OrderRow)
    .where(
        OrderRow.trap_id == bindparam("trap_id"),
        (col(OrderRow.state) == "wanted")
        | col(OrderRow.kind).in_(STANDING_ORDERS)
        & col(OrderRow.state).in_(("received", "applied")),
    )
    .order_by(col(OrderRow.id))
)


def welcome(session: Session, trap: Trap, hello: Hello, now: datetime, *, live: bool) -> Welcome:
    """`live` is false for a hello that lay on a stick for an unknown time."""
    _note_answers(session, trap, hello, now)
    if hello.dropped_images:
        reason = "the trap's disk was full, and it dropped images that it had not sent"
        set_aside(session, trap.id, reason, now, total=hello.dropped_images)
    quoted = {"trap_id": trap.id, "runs": [mark.run for mark in hello.marks]}
    kept = dict(session.exec(_MARKS, params=quoted).all())
    orders = orders_due(session, trap, now, hello.store, live=live)
    if live:
        trap.backlog_records, trap.backlog_bytes = hello.backlog_records, hello.backlog_bytes
    return Welcome(
        time=now,
        lost=tuple(
            Mark(mark.run, kept.get(mark.run, 0))
            for mark in hello.marks
            if mark.number > kept.get(mark.run, 0)
        ),
        orders=orders,
        noted=hello.answers,
    )


def orders_due(
    session: Session, trap: Trap, now: datetime, store: str | None, *, live: bool
) -> tuple[Order, ...]:
    """What the trap has not received, and the standing orders that its present card never saw."""
    standing: dict[str, OrderRow] = {}
    commands = []
    for row in session.exec(_OPEN_ORDERS, params={"trap_id": trap.id}):
        if row.kind in STANDING_ORDERS:
            standing[row.kind] = row
        elif row.kind in _SHELF_LIFE and now - row.issued > _SHELF_LIFE[row.kind]:
            row.state, row.detail = "expired", "the trap did not call within a day"
        elif live or row.kind not in _SHELF_LIFE:
            commands.append(row)
    unseen = [
        row
        for row in standing.values()
        if row.state == "wanted" or store not in (None, row.answered_by_store)
    ]
    return tuple(as_order(row) for row in (unseen + commands)[:MAX_ORDERS])


def as_order(row: OrderRow) -> Order:
    return msgspec.convert(row.model_dump() | {"id": row.token}, Order)


def _note_answers(session: Session, trap: Trap, hello: Hello, now: datetime) -> None:
    for answer in hello.answers:
        query = select(OrderRow).where(OrderRow.token == answer.order, OrderRow.trap_id == trap.id)
        row = session.exec(query).first()
        if row is not None and (
            _PROGRESS[answer.state] > _PROGRESS.get(row.state, 0)
            or row.answered_by_store != hello.store
        ):
            row.state, row.detail = answer.state, answer.detail.replace("\0", " ")
            row.answered_at, row.answered_by_store = now, hello.store

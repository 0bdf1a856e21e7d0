"""Starting, stopping and amending batches. A duct's batches never overlap."""

from datetime import datetime

from sqlmodel import Session, col, or_, select

from trapline.server.duct.tables import Batch
from trapline.server.tables import Trap
from trapline.server.wording import local
from trapline.shared.errors import UserError


def running_batch(db: Session, trap_id: int) -> Batch | None:
    return db.exec(select(Batch).where(Batch.trap_id == trap_id, col(Batch.end).is_(None))).first()


def start_batch(db: Session, trap: Trap, name: str, by: str, now: datetime) -> Batch:
    if trap.mode != "duct":
        raise UserError(f"{trap.name} has not reported as a cricket duct, so it has no batches")
    name = name or f"Batch of {local(now, trap.timezone)}"
    return save_batch(db, Batch(trap_id=trap.id, name=name, by=by, start=now), now)


def stop_batch(db: Session, batch: Batch, now: datetime) -> Batch:
    if batch.end is not None:
        raise UserError(f"{batch.name} has already been stopped")
    batch.end = max(now, batch.start)  # a Pi's clock may have gone back
    db.add(batch)
    return batch


def save_batch(db: Session, batch: Batch, now: datetime) -> Batch:
    if max(batch.start, batch.end or batch.start) > now:
        raise UserError("a batch cannot start or end in the future")
    if batch.end is not None and batch.end < batch.start:
        raise UserError("a batch cannot end before it starts")
    if batch.hand_females is not None and batch.hand_females > (batch.hand_count or -1):
        raise UserError("the hand count needs a total, of at least as many as its females")
    # Two people may press Start at once.
    db.exec(select(Trap.id).where(Trap.id == batch.trap_id).with_for_update()).one()
    others = select(Batch).where(
        Batch.trap_id == batch.trap_id,
        col(Batch.id).is_distinct_from(batch.id),
        or_(col(Batch.end).is_(None), col(Batch.end) > batch.start),
    )
    if batch.end is not None:
        others = others.where(Batch.start < batch.end)
    if other := db.exec(others).first():
        still = "" if other.end else ", which is still running"
        raise UserError(f"this would overlap {other.name}{still}")
    db.add(batch)
    db.flush()
    return batch

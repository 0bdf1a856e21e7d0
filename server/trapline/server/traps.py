"""Finding and naming traps."""

import re
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy
from sqlmodel import Session, col, func, select

from trapline.server.database import insert_into
from trapline.server.tables import Series, Trap
from trapline.shared.errors import UserError
from trapline.shared.sync.envelope import TRAP_NAME


def add_trap(session: Session, name: str, now: datetime, **columns: Any) -> Trap:
    """A new trap with no key yet. `columns` are those of `Trap`, such as `imported=True`."""
    if not re.fullmatch(TRAP_NAME, name):
        raise UserError(
            f"{name!r} cannot name a trap: use up to 48 letters, digits, - and _, like orchard-3"
        )
    # Files are named after traps, and many file systems ignore case.
    if session.exec(select(Trap).where(func.lower(Trap.name) == name.lower())).first():
        raise UserError(f"there is a trap named {name} already")
    trap = Trap(name=name, enrolled_at=now, **columns)
    session.add(trap)
    session.flush()
    return trap


def trap_named(session: Session, name: str) -> Trap:
    valid = re.fullmatch(TRAP_NAME, name)
    trap = session.exec(select(Trap).where(Trap.name == name)).first() if valid else None
    if trap is None:
        raise UserError(f"there is no trap named {name}")
    return trap


class MenuItem(NamedTuple):
    name: str
    group: str
    mode: str
    timezone: str
    imported: bool


def trap_menu(session: Session) -> list[MenuItem]:
    """The traps that have reported, by name. Whole rows would slow a large fleet's pages."""
    columns = [getattr(Trap, name) for name in MenuItem._fields]
    query = sqlalchemy.select(*columns).where(col(Trap.mode).is_not(None)).order_by(Trap.name)
    return [MenuItem(*row) for row in session.connection().execute(query)]


def series_id_of(session: Session, trap_id: int, epoch: str, now: datetime) -> int:
    """The id of a trap's series, which is opened if it is new."""
    query = select(col(Series.id)).where(Series.trap_id == trap_id, Series.epoch == epoch)
    if (found := session.exec(query).first()) is not None:
        return found
    row = {"trap_id": trap_id, "epoch": epoch, "opened_at": now}
    session.execute(insert_into(session, Series).on_conflict_do_nothing(), row)
    return session.exec(query).one()

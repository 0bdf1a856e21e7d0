"""What people ask for: count now, count again, stop, or undo."""

from datetime import date

from sqlalchemy import delete
from sqlmodel import Session, col, func, select

from trapline.server.context import Server
from trapline.server.database import all_tables
from trapline.server.imports.countings import adopt, ask, close, counting_of
from trapline.server.imports.leftovers import discard, files_of
from trapline.server.imports.plan import plan_for
from trapline.server.imports.tables import Counting, ImportedPhoto
from trapline.server.imports.targets import Target, target_named
from trapline.server.tables import CaptureRow, Series, Trap
from trapline.server.traps import trap_named
from trapline.shared.errors import UserError
from trapline.shared.settings.counting import CountingSettings


def count_now(server: Server, target: Target) -> None:
    """All of the photos are in."""
    with server.database.write() as session:
        ask(session.get_one(Counting, target.series_id, with_for_update=True), server.clock())


def reprocess(
    server: Server, name: str, first: date | None, last: date | None, settings: CountingSettings
) -> list[int]:
    """Have these days counted again, by default with this version's model. Gives their series."""
    number = col(CaptureRow.number)
    with server.database.write() as session:
        trap = trap_named(session, name)
        if trap.mode == "duct":
            raise UserError(f"{name} is a duct, whose film is not kept")
        spans = session.exec(
            select(CaptureRow.series_id, func.min(number), func.max(number))
            .where(CaptureRow.trap_id == trap.id, CaptureRow.mode == trap.mode)
            .where(col(CaptureRow.day).between(first or date.min, last or date.max))
            .group_by(col(CaptureRow.series_id))
        ).all()
        if not spans:
            raise UserError(f"{name} has no captures" + (" on those days" if first or last else ""))
        for series_id, lowest, highest in spans:
            counting = counting_of(session, trap.id, series_id, str(trap.mode))
            counting.model_sha256 = None
            adopt(counting, settings, server.images)
            ask(counting, server.clock(), (lowest, highest))
            plan_for(session, counting, server.images)  # refuses now if frames are lacking
    return [series_id for series_id, _, _ in spans]


def call_off(server: Server, name: str) -> None:
    """Stop counting, and drop the photos that wait. What was counted before stays."""
    dropped: set[str] = set()
    with server.database.write() as session:
        of_trap = select(Counting).where(Counting.trap_id == trap_named(session, name).id)
        for counting in session.exec(of_trap.with_for_update()).all():
            close(session, counting)
            counting.site_json = "{}"
            dropped |= files_of(session, counting.series_id)
            waiting = delete(ImportedPhoto).filter_by(series_id=counting.series_id, waiting=True)
            session.execute(waiting)
            dropped -= files_of(session, counting.series_id)
    discard(server, dropped)


def remove_photos(server: Server, name: str) -> int:
    """With all that was counted and decided in them, and the trap if it was made for them."""
    with server.database.write() as session:
        target = target_named(session, name)
        photos = select(func.count()).where(ImportedPhoto.series_id == target.series_id)
        removed = session.exec(photos).one()
        files = files_of(session, target.series_id)
        _delete(session, Series, target.series_id)
        others = session.exec(select(Series.id).where(Series.trap_id == target.trap_id)).first()
        if session.get_one(Trap, target.trap_id).imported and not others:
            _delete(session, Trap, target.trap_id)
    discard(server, files)
    return removed


def _delete(session: Session, owner: type[Series | Trap], owner_id: int) -> None:
    """The row and whatever refers to it. Triggers take them out of the running totals."""
    for table in reversed(all_tables()):
        for key in table.foreign_keys:
            if key.column.table.name == owner.__tablename__:
                session.execute(table.delete().where(key.parent == owner_id))
    session.execute(delete(owner).where(col(owner.id) == owner_id))

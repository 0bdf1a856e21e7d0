"""What people ask for: count now, count again, or stop."""

from datetime import date

from sqlalchemy import delete
from sqlmodel import col, func, select

from trapline.server.context import Server
from trapline.server.imports.countings import adopt, ask, close, counting_of
from trapline.server.imports.plan import plan_for
from trapline.server.imports.tables import Counting, ImportedPhoto
from trapline.server.imports.targets import Target
from trapline.server.tables import CaptureRow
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
    with server.database.write() as session:
        of_trap = select(Counting).where(Counting.trap_id == trap_named(session, name).id)
        for counting in session.exec(of_trap.with_for_update()).all():
            close(session, counting)
            counting.site_json = "{}"
            waiting = delete(ImportedPhoto).filter_by(series_id=counting.series_id, waiting=True)
            session.execute(waiting)

"""Deleting old frames to make room. Records and crops stay, so no count or review changes."""

from datetime import datetime

from sqlalchemy import update
from sqlmodel import col, func, select

from trapline.server.context import Server
from trapline.server.tables import CaptureRow, Trap


def age_out(server: Server, before: datetime, *, imported: bool, dry_run: bool) -> int:
    """How many full frames and previews were deleted. Each trap's latest picture is kept."""
    with server.database.read() as session:
        trap_ids = session.exec(select(Trap.id)).all()
    return sum(_age_trap(server, trap_id, before, imported, dry_run) for trap_id in trap_ids)


def _age_trap(server: Server, trap_id: int, before: datetime, imported: bool, dry_run: bool) -> int:
    frame, preview = col(CaptureRow.frame_sha256), col(CaptureRow.preview_sha256)
    own = col(CaptureRow.trap_id) == trap_id
    with server.database.read() as session:
        latest = session.exec(select(func.max(CaptureRow.time)).where(own, preview.is_not(None)))
        old = col(CaptureRow.time) < min(before, latest.one() or before)
        if not imported:  # the server may hold the only copy, and counts them again on request
            old &= col(CaptureRow.birth) != 0
        # One photo may have come twice, under two traps or two dates.
        frames = select(frame).where(own, old)
        spared = session.exec(select(frame, preview).where(frame.in_(frames), ~old)).all()
        pairs = session.exec(select(frame, preview).where(own, old)).all()
        recent = session.exec(select(preview).where(own, ~old, preview.is_not(None))).all()
    doomed = {h for pair in pairs for h in pair if h} - {h for p in spared for h in p} - {*recent}
    held = [sha256 for sha256 in doomed if sha256 in server.images]
    if not dry_run:
        for sha256 in held:
            server.images.delete(sha256)
        # A frame keeps its hash: by it a repeat is known, and the trap can be asked for it again.
        with server.database.write() as session:
            unpictured = update(CaptureRow).where(own, old, preview.is_not(None))
            session.execute(unpictured.values(preview_sha256=None))
    return len(held)

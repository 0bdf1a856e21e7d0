"""A split track is set aside, and the server keeps an individual for each of its pieces.

The trap knows nothing of this and goes on revising the whole, so the pieces are cut afresh.
"""

import math
from collections.abc import Sequence
from datetime import datetime
from itertools import zip_longest
from typing import NamedTuple

from msgspec.structs import replace
from sqlmodel import Session, col, func, select

from trapline.server.identify.tables import Piece
from trapline.server.records import save_records
from trapline.server.tables import CaptureRow, IndividualRow, Trap
from trapline.shared.records import Individual, Waypoint

# Traps never count this high, and reprocessing starts above it.
PIECE_NUMBERS = range(2**29, 2**30)


class Seam(NamedTuple):
    """A capture at which another insect may have taken the track over."""

    capture: int
    time: datetime
    moved_px: int


def seams(session: Session, row: IndividualRow) -> list[Seam]:
    """Wherever the track moves or has a crop, in order."""
    record = row.record
    found = []
    for capture in sorted({p.capture for p in record.track} | {c.capture for c in record.crops}):
        before, after = record.box_at(capture - 1), record.box_at(capture)
        if before and after:
            moved_px = round(math.dist(before[:2], after[:2]))
            found.append(Seam(capture, _time_of(session, row, capture), moved_px))
    return found


def cut(session: Session, whole: IndividualRow, captures: Sequence[int]) -> dict[int, int]:
    """Make the pieces that start at `captures`, withdraw any others, and give ids by start."""
    record = whole.record
    cuts = sorted({at for at in captures if at > record.first_capture and not whole.withdrawn})
    starts = [0, *cuts] if cuts else []
    query = select(Piece.from_capture, IndividualRow).where(
        Piece.whole_id == whole.id, Piece.individual_id == IndividualRow.id
    )
    rows = dict(session.exec(query).all())
    for start in rows.keys() - starts:
        _save(session, whole, replace(rows[start].record, withdrawn=True), rows[start])
    for start, end in zip_longest(starts, cuts):
        known = rows.get(start)
        number = known.number if known else _free_number(session, whole.series_id)
        piece = replace(_between(session, whole, start, end), number=number)
        rows[start] = _save(session, whole, piece, known)
        if not known:
            session.add(Piece(individual_id=rows[start].id, whole_id=whole.id, from_capture=start))
    return {start: rows[start].id for start in starts}


def _between(session: Session, whole: IndividualRow, start: int, end: int | None) -> Individual:
    record = whole.record
    until = 2**31 if end is None else end
    track = tuple(point for point in record.track if start < point.capture < until)
    if before := [point for point in record.track if point.capture <= start]:
        track = (Waypoint(start, before[-1].box), *track)
    crops = tuple(crop for crop in record.crops if start <= crop.capture < until)
    outline = record.outline if crops[:1] == record.crops[:1] else ()
    piece = replace(record, track=track, crops=crops, outline=outline)
    if start:
        time = _time_of(session, whole, start)
        piece = replace(piece, first_capture=start, first_seen=time, already_there=False)
    if end is not None:
        time = _time_of(session, whole, end - 1)
        piece = replace(piece, last_capture=end - 1, last_seen=time, present=False)
    return piece


def _time_of(session: Session, whole: IndividualRow, capture: int) -> datetime:
    """Of that capture, or of the nearest one before it that has arrived."""
    query = select(CaptureRow.time).where(
        CaptureRow.series_id == whole.series_id,
        col(CaptureRow.number).between(whole.first_capture, capture),
    )
    latest = session.exec(query.order_by(col(CaptureRow.number).desc()).limit(1)).first()
    return latest or whole.first_seen


def _free_number(session: Session, series_id: int) -> int:
    query = select(func.max(IndividualRow.number)).where(
        IndividualRow.series_id == series_id,
        col(IndividualRow.number).between(PIECE_NUMBERS[0], PIECE_NUMBERS[-1]),
    )
    highest = session.exec(query).one()
    return highest + 1 if highest else PIECE_NUMBERS[0]


def _save(
    session: Session, whole: IndividualRow, piece: Individual, known: IndividualRow | None
) -> IndividualRow:
    if known and known.record == piece:
        return known
    save_records(session, session.get_one(Trap, whole.trap_id), whole.series_id, [piece])
    query = select(IndividualRow).filter_by(series_id=whole.series_id, number=piece.number)
    return session.exec(query.execution_options(populate_existing=True)).one()

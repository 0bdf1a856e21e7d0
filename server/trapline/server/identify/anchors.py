"""Keeps each decision with the individual that is in its box, through merges and reprocessing."""

from collections import defaultdict
from collections.abc import Sequence

from sqlmodel import Session, col, or_, select

from trapline.server.identify.tables import Decision, Piece
from trapline.server.tables import CaptureRow, IndividualRow
from trapline.shared.records import Box, Individual, Waypoint
from trapline.shared.vision.boxes import from_xywh, iou

_SAME_INSECT_IOU = 0.3  # another detector draws another box round it
_FRAMES_AT_ONCE = 1000


def anchor_of(record: Individual) -> Waypoint:
    """The place that a person saw: the best crop's, or else where the track starts."""
    if record.crops:
        return Waypoint(record.crops[0].capture, record.crops[0].box)
    return record.track[0] if record.track else Waypoint(record.first_capture, (0, 0, 0, 0))


def reattach(session: Session, changed: Sequence[IndividualRow]) -> set[int]:
    """Find holders for the decisions that these rows dropped or may take, and give their ids."""
    gone = {row.id: row for row in changed if row.withdrawn}
    loose = list(session.exec(select(Decision).where(col(Decision.holder_id).in_(gone))))
    earliest: dict[int, int] = {}
    for row in changed:
        earliest[row.series_id] = min(row.first_capture, earliest.get(row.series_id, 2**31))
    orphans = session.exec(select(Decision).where(col(Decision.holder_id).is_(None))).all()
    _follow_frames(session, [*loose, *orphans])
    for orphan in orphans:
        if orphan.capture >= earliest.get(orphan.series_id, 2**31):
            loose.append(orphan)

    by_capture = defaultdict(list)
    for decision in loose:
        by_capture[decision.series_id, decision.capture].append(decision)
    for (series_id, capture), decisions in by_capture.items():
        ids, boxes = _seen_in(session, series_id, capture)
        overlaps = iou(from_xywh([d.box for d in decisions])[:, None], from_xywh(boxes))
        for decision, overlap in zip(decisions, overlaps, strict=True):
            if overlap.max(initial=0) >= _SAME_INSECT_IOU:
                decision.holder_id = ids[overlap.argmax()]
            else:
                decision.holder_id = _heir(session, gone.get(decision.holder_id or 0))
    session.flush()
    return {decision.holder_id for decision in loose if decision.holder_id}


def _seen_in(session: Session, series_id: int, capture: int) -> tuple[list[int], list[Box]]:
    query = select(IndividualRow).where(
        IndividualRow.series_id == series_id,
        IndividualRow.first_capture <= capture,
        or_(col(IndividualRow.present), IndividualRow.last_capture >= capture),
        ~col(IndividualRow.withdrawn),
        col(IndividualRow.id).not_in(select(Piece.individual_id)),
    )
    seen = {row.id: box for row in session.exec(query) if (box := row.record.box_at(capture))}
    return list(seen), list(seen.values())


def _heir(session: Session, row: IndividualRow | None) -> int | None:
    """The individual that the trap merged this one into, whose track may leave the box out."""
    passed = set()
    while row and row.withdrawn and row.merged_into is not None and row.id not in passed:
        passed.add(row.id)
        query = select(IndividualRow).filter_by(series_id=row.series_id, number=row.merged_into)
        row = session.exec(query).first()
    return row.id if row and not row.withdrawn else None


def _follow_frames(session: Session, decisions: Sequence[Decision]) -> None:
    """An imported photo gives way to the trap's own record of it, which is in another series."""
    copies = defaultdict(list)
    frames = sorted({decision.frame_sha256 for decision in decisions if decision.frame_sha256})
    for start in range(0, len(frames), _FRAMES_AT_ONCE):
        query = select(CaptureRow.frame_sha256, CaptureRow.series_id, CaptureRow.number).where(
            col(CaptureRow.frame_sha256).in_(frames[start : start + _FRAMES_AT_ONCE])
        )
        for sha256, *place in session.exec(query):
            copies[sha256].append(place)
    for decision in decisions:
        if len(places := copies[decision.frame_sha256]) == 1:
            decision.series_id, decision.capture = places[0]

"""One insect that reaches the server twice, under two ids, is counted once."""

from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise

import numpy as np
from sqlalchemy import ColumnElement, delete, update
from sqlmodel import Session, col, select

from trapline.server.imports.countings import ask
from trapline.server.imports.tables import Counting
from trapline.server.tables import (
    EFFORT,
    CaptureRow,
    IndividualRow,
    Series,
    Trap,
    unpack_individual,
)
from trapline.shared.records import Box, Capture

_MAX_SHIFT_SHARE = 0.1  # of the frame: opening a trap to change its card moves the camera
_MIN_FOR_SHIFT = 4  # fewer insects than this line up under some shift by chance
_MAX_INSECTS = 1500  # compared on each side, which bounds the memory


def drop_imported_copies(session: Session, captures: Sequence[Capture], now: datetime) -> None:
    """Photos that were imported before their trap's own records came give way to those."""
    if not (hashes := [capture.frame_sha256 for capture in captures if capture.frame_sha256]):
        return
    copies = select(CaptureRow.id, CaptureRow.series_id, CaptureRow.number).where(
        col(CaptureRow.frame_sha256).in_(hashes), CaptureRow.birth == 0
    )
    for row_id, series_id, number in session.exec(copies).all():
        _supersede(
            session,
            col(IndividualRow.series_id) == series_id,
            col(IndividualRow.first_capture) == number,
        )
        session.execute(delete(CaptureRow).where(col(CaptureRow.id) == row_id))
        # The photos round it may show insects that the trap has counted.
        if counting := session.get(Counting, series_id, with_for_update=True):
            ask(counting, now, (number - 1, number + 1))


def supersede_recounted(session: Session, trap: Trap) -> None:
    """A trap that lost its memory finds the insects on its sticky card all over again."""
    usable = (
        select(CaptureRow).where(EFFORT, CaptureRow.birth != 0).order_by(col(CaptureRow.number))
    )
    starts = [
        first
        for series_id in session.exec(select(Series.id).where(Series.trap_id == trap.id)).all()
        if (first := session.exec(usable.where(CaptureRow.series_id == series_id).limit(1)).first())
    ]
    for earlier, later in pairwise(sorted(starts, key=lambda capture: capture.time)):
        left = _boxes(session, earlier.series_id, col(IndividualRow.present) == True, waypoint=-1)  # noqa: E712
        at_start = col(IndividualRow.first_seen) == later.time
        found = _boxes(
            session, later.series_id, (col(IndividualRow.trap_id) == trap.id) & at_start, waypoint=0
        )
        again = _same_insects(list(left.values()), list(found.values()), later.width)
        if ids := [row_id for index, row_id in enumerate(found) if index in again]:
            _supersede(session, col(IndividualRow.id).in_(ids))


def _boxes(
    session: Session, series_id: int, condition: ColumnElement[bool], waypoint: int
) -> dict[int, Box]:
    query = select(IndividualRow.id, IndividualRow.packed).where(
        IndividualRow.series_id == series_id, condition
    )
    rows = session.exec(query.order_by(col(IndividualRow.number)).limit(_MAX_INSECTS))
    records = {row_id: unpack_individual(packed) for row_id, packed in rows}
    return {i: r.track[waypoint].box for i, r in records.items() if r.track and not r.withdrawn}


def _same_insects(left: list[Box], found: list[Box], frame_width: int) -> set[int]:
    """Which of `found` lie where one of `left` lay, provided that most do: it is the same card."""
    if not left or not found:
        return set()
    old, new = np.array(left, np.float32), np.array(found, np.float32)
    offsets = (new[:, :2] + new[:, 2:] / 2)[:, None] - (old[:, :2] + old[:, 2:] / 2)[None]
    old_size, new_size = old[:, 2:].max(axis=1)[None], new[:, 2:].max(axis=1)[:, None]
    alike = (new_size < 1.5 * old_size) & (old_size < 1.5 * new_size)

    def matches(shift: np.ndarray) -> set[int]:
        distance = np.where(alike, np.linalg.norm(offsets - shift, axis=2), np.inf)
        nearest = distance.argmin(axis=1)
        mutual = distance.argmin(axis=0)[nearest] == np.arange(len(new))
        close = distance.min(axis=1) < new_size[:, 0] / 3
        return set(np.flatnonzero(mutual & close).tolist())

    best = matches(np.zeros(2))
    votes = offsets[alike & (np.abs(offsets).max(axis=2) < frame_width * _MAX_SHIFT_SHARE)]
    if len(votes) >= _MIN_FOR_SHIFT:
        step = max(float(np.median(new_size)) / 3, 1.0)
        cells, counts = np.unique(np.round(votes / step), axis=0, return_counts=True)
        near = votes[np.abs(votes - cells[counts.argmax()] * step).max(axis=1) <= step]
        shifted = matches(np.median(near, axis=0))
        best = max(best, shifted, key=len) if len(shifted) >= _MIN_FOR_SHIFT else best
    return best if 2 * len(best) > min(len(left), len(found)) else set()


def _supersede(session: Session, *conditions: ColumnElement[bool]) -> None:
    fresh = update(IndividualRow).where(*conditions, ~col(IndividualRow.superseded))
    session.execute(fresh.values(superseded=True, withdrawn=True, resolved_revision=-1))

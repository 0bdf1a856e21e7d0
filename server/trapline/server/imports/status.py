"""How each import and each reprocessing stands."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel
from sqlmodel import Session, col, func, select

from trapline.server.imports.tables import Counting, ImportedPhoto
from trapline.server.tables import COUNTED, CaptureRow, IndividualRow, Trap

State = Literal["receiving", "waiting", "counting", "failed", "done"]


class CountingStatus(BaseModel):
    trap: str
    trap_id: int
    series_id: int
    state: State
    photos: int  # imported; none where a trap's own frames are processed again
    photos_waiting: int
    frames_done: int
    frames: int
    problem: str
    finished_at: datetime | None
    # In the cards or nights that were last counted.
    individuals_before: int
    individuals_after: int


def statuses(session: Session, now: datetime, only: int | None = None) -> list[CountingStatus]:
    """Those under way first, then the latest."""
    photos = select(func.count()).where(ImportedPhoto.series_id == Counting.series_id)
    waiting = photos.where(col(ImportedPhoto.waiting) == True)  # noqa: E712
    query = (
        select(Counting, Trap.name, photos.scalar_subquery(), waiting.scalar_subquery())
        .where(Counting.trap_id == Trap.id, only is None or Counting.series_id == only)
        .order_by(col(Counting.due).is_(None), col(Counting.finished_at).desc().nulls_first())
    )
    return [
        CountingStatus(
            trap=name,
            trap_id=counting.trap_id,
            series_id=counting.series_id,
            state=_state(counting, now),
            photos=imported,
            photos_waiting=uncounted,
            frames_done=counting.done,
            frames=counting.total,
            problem=counting.problem,
            finished_at=counting.finished_at,
            individuals_before=counting.individuals_before,
            individuals_after=counting.individuals_after,
        )
        for counting, name, imported, uncounted in session.exec(query)
        if only or counting.due or counting.problem or counting.finished_at
    ]


def totals_of(session: Session, trap_id: int) -> dict[str, int]:
    captures = select(func.count(), func.count(col(CaptureRow.unusable))).filter_by(trap_id=trap_id)
    taken, unusable = session.exec(captures).one()
    caught = select(func.count()).where(IndividualRow.trap_id == trap_id, COUNTED)
    return {"captures": taken, "unusable": unusable, "individuals": session.exec(caught).one()}


def _state(counting: Counting, now: datetime) -> State:
    if counting.due is None:
        return "failed" if counting.problem else "done"
    if counting.due > now:
        return "receiving"
    return "counting" if counting.done else "waiting"

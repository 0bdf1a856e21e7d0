"""Which individuals to show for review, and in what order."""

from typing import Literal

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, and_
from sqlmodel import Session, col, select

from trapline.server.identify.specimens import kept_embeddings
from trapline.server.identify.tables import Identification, Piece
from trapline.server.selection import Selection
from trapline.server.tables import COUNTED, IndividualRow, Trap
from trapline.shared.errors import UserError
from trapline.shared.identification.encoder_weights import SMALL
from trapline.shared.identification.head import unit
from trapline.shared.identification.labels import DEBRIS
from trapline.shared.vision.arrays import Floats

PAGE_SIZE = 120
LIKENESS_POOL = 3000  # the newest that match are compared; as they are named, older ones move up

_BY_PERSON = col(IndividualRow.identified_how) == "person"
_IS_DEBRIS = col(IndividualRow.given_name) == DEBRIS
_SHOWN: dict[str, ColumnElement[bool]] = {
    "open": and_(COUNTED, ~_BY_PERSON, col(IndividualRow.reviewed_sex).is_(None)),
    "reviewed": and_(COUNTED, _BY_PERSON | col(IndividualRow.reviewed_sex).is_not(None)),
    "counted": COUNTED,
    "debris": and_(~col(IndividualRow.withdrawn), _IS_DEBRIS),
}


class GridFilters(Selection):
    show: Literal["open", "reviewed", "counted", "debris"] = "open"
    sort: Literal["doubt", "likeness", "newest"] = "doubt"
    like: int | None = Field(None, ge=1, le=2**53, description="Sort by likeness to this one")
    page: int = Field(1, ge=1, le=10_000)


class Tile(BaseModel):
    id: int
    trap: str
    day: str
    crop: str | None  # served at /images/{crop}
    name: str  # a taxon, "debris", or nothing yet
    score: float | None
    named_by: str
    by_person: bool
    guess: str  # the model's likeliest taxon
    guess_score: float
    length_mm: float | None
    sex: str | None
    sexed_by_person: bool
    counted: bool


class Grid(BaseModel):
    tiles: list[Tile]
    more: bool


def grid(session: Session, filters: GridFilters) -> Grid:
    query = select(IndividualRow.id).where(_SHOWN[filters.show])
    only_ducts = filters.mode == "duct"
    if filters.trap or filters.group:
        traps = filters.traps(session)
        only_ducts |= all(trap.mode == "duct" for trap in traps)
        query = query.where(col(IndividualRow.trap_id).in_([trap.id for trap in traps]))
    if filters.mode or not only_ducts:  # a duct's thousands would bury the rest
        mode = col(IndividualRow.mode)
        query = query.where(mode == filters.mode if filters.mode else mode != "duct")
    if filters.first or filters.last:
        query = query.where(filters.on_days(IndividualRow))
    if taxa := filters.taxa(session):
        query = query.where(col(IndividualRow.taxon).in_(taxa))
    if filters.show == "debris":
        query = query.where(col(IndividualRow.id).not_in(select(Piece.whole_id)))

    start = (filters.page - 1) * PAGE_SIZE
    newest = query.order_by(col(IndividualRow.id).desc())
    if filters.like or filters.sort == "likeness":
        pool = list(session.exec(newest.limit(LIKENESS_POOL)))
        ids = _by_likeness(session, pool, filters.like)[start : start + PAGE_SIZE + 1]
    else:
        doubtful = query.join(Identification).order_by(
            col(Identification.best_score), col(Identification.individual_id)
        )
        ordered = doubtful if filters.sort == "doubt" and not only_ducts else newest
        ids = list(session.exec(ordered.offset(start).limit(PAGE_SIZE + 1)))
    return Grid(tiles=tiles(session, ids[:PAGE_SIZE]), more=len(ids) > PAGE_SIZE)


def tiles(session: Session, ids: list[int]) -> list[Tile]:
    query = (
        select(IndividualRow, Trap.name, Identification)
        .join(Trap)
        .outerjoin(Identification)
        .where(col(IndividualRow.id).in_(ids))
        .execution_options(populate_existing=True)
    )
    found = {
        row.id: Tile(
            id=row.id,
            trap=trap,
            day=row.day.isoformat(),
            crop=row.crop_sha256,
            name=DEBRIS if row.given_name == DEBRIS else row.taxon,
            score=row.taxon_score,
            named_by=row.identified_by,
            by_person=row.identified_how == "person",
            guess=model.best if model else "",
            guess_score=model.best_score if model else 0,
            length_mm=row.length_mm,
            sex=row.reviewed_sex or row.sex,
            sexed_by_person=row.reviewed_sex is not None,
            counted=not (row.withdrawn or row.dismissed),
        )
        for row, trap, model in session.exec(query)
    }
    return [found[one] for one in ids if one in found]


def _by_likeness(session: Session, pool: list[int], like: int | None) -> list[int]:
    """Most like `like` first or, with none given, like the commonest look in the pool."""
    kept = kept_embeddings(session, [*pool, like] if like else pool, SMALL)
    if like and like not in kept:
        raise UserError("likeness needs the encoder, which has not seen this individual yet")
    if not kept:
        return pool
    ids = list(kept)
    points = _comparable(np.array(list(kept.values()), np.float32))
    if like:
        model = points[ids.index(like)]
    else:
        tried = points[:: max(1, len(points) // 200)]
        crowding = np.sort(tried @ points.T)[:, -20:].sum(axis=1)
        model = tried[crowding.argmax()]
    shown = set(pool)
    alike = [ids[index] for index in np.argsort(-(points @ model), kind="stable")]
    return [one for one in alike if one in shown] + [one for one in pool if one not in kept]


def _comparable(embeddings: Floats) -> Floats:
    return unit((embeddings - embeddings.mean(axis=0)) / (embeddings.std(axis=0) + 1e-4))

"""Which individuals to show for review, and in what order."""

from datetime import date
from typing import Any, Literal

import numpy as np
import sqlalchemy
from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, and_, case, func
from sqlmodel import Session, col, select

from trapline.server.identify.specimens import kept_embeddings
from trapline.server.identify.tables import IN_DOUBT, IS_DEBRIS, REVIEWED, Identification, Piece
from trapline.server.selection import Selection, first_seen_on
from trapline.server.tables import COUNTED, SEX, IndividualRow, Trap
from trapline.shared.errors import UserError
from trapline.shared.identification.classifier import MOTH_SPECIES, bundled
from trapline.shared.identification.encoder_weights import SMALL
from trapline.shared.identification.head import Head, unit
from trapline.shared.identification.labels import DEBRIS
from trapline.shared.vision.arrays import Floats

PAGE_SIZE = 120
# Where no index holds the order, this many are sorted at a time, the newest first.
POOL = 8 * PAGE_SIZE

_SHOWN: dict[str, ColumnElement[bool]] = {
    "open": and_(
        COUNTED,
        col(IndividualRow.identified_how) != "person",
        col(IndividualRow.reviewed_sex).is_(None),
    ),
    "reviewed": and_(COUNTED, REVIEWED),
    "counted": COUNTED,
    "debris": and_(
        IS_DEBRIS,
        ~col(IndividualRow.withdrawn),
        col(IndividualRow.id).not_in(select(Piece.whole_id)),
    ),
}


class GridFilters(Selection):
    show: Literal["open", "reviewed", "counted", "debris"] = "open"
    sort: Literal["doubt", "likeness", "newest"] = "doubt"
    like: int | None = Field(None, ge=1, le=2**53, description="Sort by likeness to this one")
    page: int = Field(1, ge=1, le=10_000)


class Tile(BaseModel):
    id: int
    trap: str
    day: date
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
    narrowing, only_ducts = _narrowing(session, filters)
    query = select(IndividualRow.id).where(_SHOWN[filters.show], *narrowing)
    if filters.mode or not only_ducts:  # a duct's thousands would bury the rest
        mode = col(IndividualRow.mode)
        query = query.where(mode == filters.mode if filters.mode else mode != "duct")
    newest = query.order_by(col(IndividualRow.first_seen if narrowing else IndividualRow.id).desc())
    start = (filters.page - 1) * PAGE_SIZE
    by_doubt = filters.sort == "doubt" and not filters.like

    if only_ducts or (filters.sort == "newest" and not filters.like):
        ids = list(session.exec(newest.offset(start).limit(PAGE_SIZE + 1)))
    elif by_doubt and _doubt_is_indexed(filters):
        doubtful = query.where(IN_DOUBT).order_by(
            col(IndividualRow.guess_score), col(IndividualRow.id)
        )
        ids = list(session.exec(doubtful.offset(start).limit(PAGE_SIZE + 1)))
    else:
        scored = newest.add_columns(func.coalesce(IndividualRow.guess_score, 0.0))
        found = session.connection().execute(scored.offset(start - start % POOL).limit(POOL + 1))
        score_of: dict[int, float] = dict(found.all())
        pool, beyond = list(score_of)[:POOL], list(score_of)[POOL:]
        if by_doubt:
            pool.sort(key=score_of.__getitem__)
        else:
            pool = _by_likeness(session, pool, filters.like)
        ids = (pool + beyond)[start % POOL :]
    return Grid(tiles=tiles(session, ids[:PAGE_SIZE]), more=len(ids) > PAGE_SIZE)


def _doubt_is_indexed(filters: GridFilters) -> bool:
    """It is for the whole fleet, for traps and for a taxon."""
    both = filters.taxon and (filters.trap or filters.group)
    return filters.show == "open" and not (filters.first or filters.last or both)


def _narrowing(session: Session, filters: GridFilters) -> tuple[list[ColumnElement[bool]], bool]:
    """The conditions on traps, days and taxon, and whether only ducts are asked for."""
    conditions = first_seen_on(filters.first, filters.last)
    only_ducts = filters.mode == "duct"
    if filters.trap or filters.group:
        traps = filters.traps(session)
        only_ducts |= all(trap.mode == "duct" for trap in traps)
        conditions.append(col(IndividualRow.trap_id).in_([trap.id for trap in traps]))
    if taxa := filters.taxa(session):
        conditions.append(col(IndividualRow.taxon).in_(taxa))
    return conditions, only_ducts


def tiles(session: Session, ids: list[int]) -> list[Tile]:
    row = IndividualRow
    columns = {
        "id": col(row.id),
        "trap": col(Trap.name),
        "day": col(row.day),
        "crop": col(row.crop_sha256),
        "name": case((col(row.given_name) == DEBRIS, DEBRIS), else_=col(row.taxon)),
        "score": col(row.taxon_score),
        "named_by": col(row.identified_by),
        "by_person": col(row.identified_how) == "person",
        "guess": func.coalesce(Identification.best, ""),
        "guess_score": func.coalesce(Identification.best_score, 0.0),
        "length_mm": col(row.length_mm),
        "sex": SEX,
        "sexed_by_person": col(row.reviewed_sex).is_not(None),
        "counted": COUNTED,
    }
    query: Any = sqlalchemy.select(*(column.label(name) for name, column in columns.items()))
    query = query.select_from(row).join(Trap).outerjoin(Identification).where(col(row.id).in_(ids))
    found = {cells["id"]: Tile(**cells) for cells in session.execute(query).mappings()}
    return [found[one] for one in ids if one in found]


def _by_likeness(session: Session, pool: list[int], like: int | None) -> list[int]:
    """Most like `like` first or, with none given, like the commonest look in the pool."""
    kept = kept_embeddings(session, [*pool, like] if like else pool, SMALL)
    if like and like not in kept:
        raise UserError("likeness needs the encoder, which has not seen this individual yet")
    if not kept:
        return pool
    ids = list(kept)
    points = _comparable(
        session.get_one(IndividualRow, like or ids[0]).mode,
        np.array(list(kept.values()), np.float32),
    )
    if like:
        model = points[ids.index(like)]
    else:
        tried = points[:: max(1, len(points) // 200)]
        crowding = np.sort(tried @ points.T)[:, -20:].sum(axis=1)
        model = tried[crowding.argmax()]
    shown = set(pool)
    alike = [ids[index] for index in np.argsort(-(points @ model), kind="stable")]
    return [one for one in alike if one in shown] + [one for one in pool if one not in kept]


def _comparable(mode: str, embeddings: Floats) -> Floats:
    """The species head has learnt to overlook a moth's pose and background."""
    if mode == "moth" and isinstance(head := bundled(MOTH_SPECIES).model, Head):
        return head.project(embeddings)
    return unit((embeddings - embeddings.mean(axis=0)) / (embeddings.std(axis=0) + 1e-4))

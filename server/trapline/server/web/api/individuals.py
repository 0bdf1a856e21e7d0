"""The insects, newest first, and each one's record."""

from collections.abc import Collection
from datetime import date, datetime
from typing import Annotated
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field
from sqlmodel import Session, col, func, or_, select

from trapline.server.days import Calendar
from trapline.server.selection import first_seen_on
from trapline.server.tables import COUNTED, SEX, Deployment, IndividualRow, Trap
from trapline.server.tallies.clades import EVERYTHING, caught_up
from trapline.server.tallies.tables import CladeOnDay, DailyCatch
from trapline.server.taxa import TaxonRow, accepted_name, within
from trapline.server.web.dependencies import Db, TheServer
from trapline.server.web.errors import found
from trapline.server.web.fields import BigId, Day, Filled, Line, RowId

router = APIRouter(tags=["Insects"])


class InsectFilter(Filled):
    trap: RowId | None = Field(None, description="A trap's id")
    taxon: Line | None = Field(None, description="With everything below it")
    exact: bool = Field(False, description="Leave out what is below the taxon")
    unidentified: bool = False
    first: Day | None = None
    last: Day | None = None
    after: BigId | None = Field(None, description="The previous page's `next`")
    limit: int = Field(48, ge=1, le=500)


class Insect(BaseModel):
    id: int
    trap_id: int
    trap: str
    first_seen: datetime
    taxon: str
    rank: str | None
    crop_sha256: str | None
    direction: str | None
    sex: str | None


_INSECTS = (
    select(col(Trap.name).label("trap"), col(Trap.timezone), col(TaxonRow.rank))
    .add_columns(SEX.label("sex"))
    .add_columns(
        *(
            getattr(IndividualRow, n)
            for n in Insect.model_fields
            if n not in ("trap", "rank", "sex")
        )
    )
    .join_from(IndividualRow, Trap)
    .outerjoin(TaxonRow, col(TaxonRow.name) == IndividualRow.taxon)
)


class InsectList(BaseModel):
    individuals: list[Insect]
    next: int | None = Field(description="Give it as `after` for the next page")


class InsectCount(BaseModel):
    total: int


def names_wanted(db: Session, wanted: InsectFilter) -> list[str] | None:
    if wanted.unidentified:
        return [""]
    if wanted.taxon and wanted.exact:
        return [accepted_name(db, wanted.taxon)]
    return within(db, wanted.taxon) if wanted.taxon else None


@router.get("/individuals")
def list_individuals(db: Db, wanted: Annotated[InsectFilter, Query()]) -> InsectList:
    """Those that count, newest first."""
    seen, row_id = col(IndividualRow.first_seen), col(IndividualRow.id)
    ids = select(row_id).where(COUNTED, *first_seen_on(wanted.first, wanted.last))
    if wanted.trap:
        ids = ids.where(IndividualRow.trap_id == wanted.trap)
    if (names := names_wanted(db, wanted)) is not None:
        ids = ids.where(col(IndividualRow.taxon).in_(names))
    if wanted.after:
        previous = found(db.exec(select(seen).where(row_id == wanted.after)).first(), "page")
        ids = ids.where(seen <= previous, or_(seen < previous, row_id < wanted.after))
    newest_first = seen.desc(), row_id.desc()
    page = db.exec(ids.order_by(*newest_first).limit(wanted.limit + 1)).all()
    rows = db.execute(
        _INSECTS.where(row_id.in_(page[: wanted.limit])).order_by(*newest_first)
    ).all()
    moved = _moved_between_zones(db, {row.trap_id for row in rows})
    insects = [Insect.model_validate(row, from_attributes=True) for row in rows]
    for insect, row in zip(insects, rows, strict=True):
        calendar = moved.get(row.trap_id)
        zone = calendar.zone_at(row.first_seen) if calendar else ZoneInfo(row.timezone)
        insect.first_seen = insect.first_seen.astimezone(zone)
    return InsectList(
        individuals=insects, next=insects[-1].id if len(page) > wanted.limit else None
    )


@router.get("/individuals/count")
def count_individuals(
    db: Db, server: TheServer, wanted: Annotated[InsectFilter, Query()]
) -> InsectCount:
    """How many the list holds in all."""
    days = wanted.first or date.min, wanted.last or date.max
    if wanted.trap:
        total = select(func.sum(DailyCatch.individuals)).where(
            DailyCatch.trap_id == wanted.trap, col(DailyCatch.day).between(*days)
        )
        if (names := names_wanted(db, wanted)) is not None:
            total = total.where(col(DailyCatch.taxon).in_(names))
        return InsectCount(total=db.exec(total).one() or 0)
    with caught_up(server.database) as fresh:
        clade = accepted_name(fresh, wanted.taxon) if wanted.taxon else EVERYTHING
        clade = "" if wanted.unidentified else clade
        total = select(func.sum(CladeOnDay.individuals)).where(col(CladeOnDay.day).between(*days))
        whole = fresh.exec(total.where(CladeOnDay.clade == clade)).one() or 0
        if wanted.exact:
            below = select(TaxonRow.name).where(TaxonRow.parent == clade)
            whole -= fresh.exec(total.where(col(CladeOnDay.clade).in_(below))).one() or 0
        return InsectCount(total=whole)


def _moved_between_zones(db: Session, trap_ids: Collection[int]) -> dict[int, Calendar]:
    moved = select(Trap).join(Deployment).where(Deployment.timezone != Trap.timezone).distinct()
    return {
        trap.id: Calendar(db, trap) for trap in db.exec(moved.where(col(Trap.id).in_(trap_ids)))
    }

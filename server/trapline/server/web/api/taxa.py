"""What has been caught across the fleet, and where and when each taxon was."""

from datetime import date
from typing import Annotated, Literal

from fastapi import APIRouter, Path, Query
from pydantic import BaseModel, Field
from sqlmodel import Session, col, func, select, text

from trapline.server.tables import Trap
from trapline.server.tallies.clades import EVERYTHING, caught_up
from trapline.server.tallies.tables import (
    USABLE_EFFORT,
    CladeAtTrap,
    CladeOnDay,
    CladeTotal,
    DailyEffort,
)
from trapline.server.tallies.trap_days import days_between
from trapline.server.taxa import TaxonRow, accepted_name, lineage
from trapline.server.web.api.window import MAX_DAYS, Span, Window
from trapline.server.web.charts import Chart, Series
from trapline.server.web.dependencies import TheServer
from trapline.server.web.errors import found
from trapline.server.web.fields import Filled, Line, PageNumber

router = APIRouter(tags=["Insects"])

TAXA_ON_PAGE = 30
PLACES_LISTED = 12
MEMBERS_LISTED = 12


class Named(BaseModel):
    name: str
    rank: str | None


class Tallied(Named):
    individuals: int


class Listed(Tallied):
    with_below: int = Field(description="Those named further too, as on the taxon's own page")


class WholeYear(Window):
    days: int = Field(
        MAX_DAYS, ge=1, le=MAX_DAYS, description="How many, unless both ends are given"
    )


class TaxonFilter(Filled):
    q: Line = Field("", description="Part of the name")
    rank: Literal["order", "family", "genus", "species"] | None = Field(
        None, description="Add up to this rank. By default each individual is under its own name."
    )
    page: PageNumber = 1


class TaxonList(BaseModel):
    individuals: int
    unidentified: int
    total: int = Field(description="How many taxa match")
    taxa: list[Listed]
    more: bool


class Place(BaseModel):
    id: int
    name: str
    simulated: bool
    latitude: float | None
    longitude: float | None
    individuals: int


class TaxonView(Tallied):
    named: int = Field(description="Those of `individuals` that are named no further")
    lineage: list[Named]
    first_day: date | None
    last_day: date | None
    traps: int
    places: list[Place] = Field(description="The traps that caught most")
    members: list[Tallied] = Field(description="The commonest taxa just below it")
    span: Span | None
    chart: Chart | None


def lineage_of(db: Session, name: str) -> list[Named]:
    return [
        Named(name=taxon.name, rank=taxon.rank) for taxon in (lineage(db, name) if name else ())
    ]


@router.get("/taxa")
def list_taxa(server: TheServer, wanted: Annotated[TaxonFilter, Query()]) -> TaxonList:
    """The taxa that have been caught, commonest first."""
    count = col(CladeTotal.individuals if wanted.rank else CladeTotal.named)
    clade = col(CladeTotal.clade)
    query = (
        select(clade.label("name"), TaxonRow.rank, count.label("individuals"))
        .add_columns(
            col(CladeTotal.individuals).label("with_below"), func.count().over().label("of")
        )
        .outerjoin(TaxonRow, col(TaxonRow.name) == clade)
        .where(count > 0, clade != "", clade.icontains(wanted.q, autoescape=True))
        .order_by(count.desc(), clade)
    )
    if wanted.rank:
        query = query.where(col(TaxonRow.rank) == wanted.rank)
    with caught_up(server.database) as db:
        rows = db.execute(query.offset((wanted.page - 1) * TAXA_ON_PAGE).limit(TAXA_ON_PAGE)).all()
        totals = select(clade, CladeTotal.individuals).where(clade.in_(["", EVERYTHING]))
        overall = dict(db.exec(totals).all())
    total = rows[0].of if rows else 0
    return TaxonList(
        individuals=overall.get(EVERYTHING, 0),
        unidentified=overall.get("", 0),
        total=total,
        taxa=[Listed.model_validate(row, from_attributes=True) for row in rows],
        more=wanted.page * TAXA_ON_PAGE < total,
    )


@router.get("/taxa/{name:path}")
def show_taxon(
    server: TheServer, name: Annotated[Line, Path()], window: Annotated[WholeYear, Query()]
) -> TaxonView:
    """A taxon with everything below it. A synonym leads to its accepted name."""
    with caught_up(server.database) as db:
        name = accepted_name(db, name)
        above, total = lineage_of(db, name), db.get(CladeTotal, name)
        found(above or (total if name not in ("", EVERYTHING) else None), "taxon")
        caught = CladeOnDay.clade == name, CladeOnDay.individuals > 0
        first, last = db.exec(
            select(func.min(CladeOnDay.day), func.max(CladeOnDay.day)).where(*caught)
        ).one()
        span = window.over((first, last) if first else None, None)
        places = db.execute(
            select(Trap.id, Trap.name, Trap.simulated, col(Trap.latitude))
            .add_columns(
                col(Trap.longitude),
                col(CladeAtTrap.individuals),
                func.count().over().label("traps"),
            )
            .join(CladeAtTrap, col(CladeAtTrap.trap_id) == Trap.id)
            .where(col(CladeAtTrap.clade) == name, col(CladeAtTrap.individuals) > 0)
            .order_by(col(CladeAtTrap.individuals).desc(), col(Trap.name))
            .limit(PLACES_LISTED)
        ).all()
        members = db.exec(
            select(TaxonRow.name, TaxonRow.rank, CladeTotal.individuals)
            .join(CladeTotal, col(CladeTotal.clade) == TaxonRow.name)
            .where(TaxonRow.parent == name, CladeTotal.individuals > 0)
            .order_by(col(CladeTotal.individuals).desc(), col(TaxonRow.name))
            .limit(MEMBERS_LISTED)
        )
        return TaxonView(
            name=name,
            rank=above[-1].rank if above else None,
            individuals=total.individuals if total else 0,
            named=total.named if total else 0,
            lineage=above[:-1],
            first_day=first,
            last_day=last,
            traps=places[0].traps if places else 0,
            places=[Place.model_validate(place, from_attributes=True) for place in places],
            members=[Tallied(name=n, rank=rank, individuals=count) for n, rank, count in members],
            span=span,
            chart=span and _chart(db, name, span),
        )


def _chart(db: Session, name: str, span: Span) -> Chart:
    inside = CladeOnDay.clade == name, col(CladeOnDay.day).between(span.first, span.last)
    counts = dict(db.exec(select(col(CladeOnDay.day), CladeOnDay.individuals).where(*inside)).all())
    days = days_between(span.first, span.last)
    watched = _watched(db, span)
    missing = [
        None if counts.get(d) or d in watched else "no trap had a usable capture" for d in days
    ]
    return Chart(
        id=f"{name}-catch",
        title="When",
        kind="bars",
        x_label="day",
        y_label="individuals",
        x=[day.isoformat() for day in days],
        series=[
            Series(
                name=name,
                values=[
                    None if why else counts.get(day, 0)
                    for day, why in zip(days, missing, strict=True)
                ],
            )
        ],
        missing=missing,
        note="All traps together, whatever their effort. The analysis gives rates per trap-hour.",
    )


def _watched(db: Session, span: Span) -> set[date]:
    """The days with a usable capture anywhere. It steps from day to day, not over every trap."""
    day = col(DailyEffort.day)
    usable = select(func.min(day)).where(text(USABLE_EFFORT))
    days = select(usable.where(day >= span.first).scalar_subquery().label("day")).cte(
        recursive=True
    )
    following = usable.where(day > days.c.day).scalar_subquery()
    days = days.union_all(select(following).where(days.c.day < span.last))
    return set(db.exec(select(days.c.day)))

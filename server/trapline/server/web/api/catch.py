"""What one trap caught: by day or night, by taxon and by card."""

from datetime import date, datetime
from operator import not_
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field
from sqlmodel import Session, case, col, desc, func, select

from trapline.server.days import Calendar
from trapline.server.tables import CaptureRow, Trap
from trapline.server.tallies.tables import NO_CARD, DailyCatch, DailyEffort
from trapline.server.tallies.trap_days import DAY, TrapDay, recorded_days, trap_days
from trapline.server.taxa import ranks_of
from trapline.server.web.api.traps import TheTrap
from trapline.server.web.api.window import Span, Window
from trapline.server.web.charts import Chart, Series
from trapline.server.web.dependencies import Db, Now
from trapline.server.web.fields import PageNumber

router = APIRouter(tags=["Traps"])

NOT_IDENTIFIED = "Not identified"
TAXA_CHARTED = 6
TAXA_LISTED = 12
CARDS_ON_PAGE = 10


class TaxonCount(BaseModel):
    taxon: str = Field(description="Empty for those not identified")
    rank: str | None
    individuals: int


class Catch(BaseModel):
    span: Span | None = Field(description="Null until the trap has sent a capture")
    individuals: int = 0
    backward: int = 0
    days: list[TrapDay] = []
    taxa: list[TaxonCount] = Field([], description="The commonest")
    taxa_count: int = Field(0, description="How many names were given")
    chart: Chart | None = None


class Card(BaseModel):
    start: datetime | None = Field(description="Null until its first capture arrives")
    first_day: date
    last_day: date
    captures: int
    usable: int
    individuals: int


class Cards(BaseModel):
    cards: list[Card]
    more: bool


def span_of(db: Session, trap: Trap, window: Window, now: datetime) -> Span | None:
    running = not (trap.imported or trap.revoked_at)
    # A day with no capture yet is not missing until half of it has gone.
    today = Calendar(db, trap).day_of(trap.mode or "", now - DAY / 2) if running else None
    return window.over(recorded_days(db, trap.id), today)


@router.get("/traps/{trap_id}/catch")
def show_catch(db: Db, now: Now, trap: TheTrap, window: Annotated[Window, Query()]) -> Catch:
    """Each day's effort and catch. An individual belongs to the day on which it was first seen."""
    span = span_of(db, trap, window, now)
    if span is None:
        return Catch(span=None)
    days = trap_days(db, trap, span.first, span.last, now)
    total = func.sum(DailyCatch.individuals)
    inside = DailyCatch.trap_id == trap.id, col(DailyCatch.day).between(span.first, span.last)
    by_taxon = select(DailyCatch.taxon, total).where(*inside).group_by(col(DailyCatch.taxon))
    ranked = by_taxon.having(total > 0).order_by(total.desc(), col(DailyCatch.taxon))
    taxa = db.connection().execute(ranked).all()
    if trap.mode == "duct":
        series = _by_direction(days)
    else:
        charted = {name: [0] * len(days) for name, _ in taxa[:TAXA_CHARTED]}
        rows = select(DailyCatch.taxon, col(DailyCatch.day), DailyCatch.individuals)
        rows = rows.where(*inside, col(DailyCatch.taxon).in_(charted))
        for name, day, count in db.connection().execute(rows).all():
            charted[name][(day - span.first).days] += count
        series = _by_taxon(days, charted)
    listed = dict(taxa[:TAXA_LISTED])
    ranks = ranks_of(db, listed)
    noun, period = ("Passages" if trap.mode == "duct" else "Insects"), period_of(trap)
    return Catch(
        span=span,
        individuals=sum(count for _, count in taxa),
        backward=sum(day.backward for day in days),
        days=days,
        taxa=[
            TaxonCount(taxon=name, rank=ranks.get(name), individuals=n)
            for name, n in listed.items()
        ],
        taxa_count=sum(1 for name, _ in taxa if name),
        chart=Chart(
            id=f"{trap.name}-catch",
            title=f"{noun} each {period}",
            kind="bars",
            x_label=period,
            y_label=noun.lower(),
            x=[day.day.isoformat() for day in days],
            series=series,
            missing=[day.missing for day in days],
            note=f"Shaded {period}s are missing, not zero." if any(d.missing for d in days) else "",
        ),
    )


@router.get("/traps/{trap_id}/cards")
def list_cards(db: Db, trap: TheTrap, page: Annotated[PageNumber, Query()] = 1) -> Cards:
    """A sticky trap's cards, newest first."""
    own = col(DailyEffort.trap_id) == trap.id, col(DailyEffort.card) != NO_CARD
    captures, day = col(DailyEffort.captures), col(DailyEffort.day)
    cards = (
        select(DailyEffort.series_id, DailyEffort.card)
        .add_columns(
            func.min(day).label("first_day"),
            func.max(day).label("last_day"),
            func.sum(captures).label("captures"),
            func.sum(case((col(DailyEffort.unusable) == "", captures), else_=0)).label("usable"),
        )
        .where(*own, captures > 0)
        .group_by(col(DailyEffort.series_id), col(DailyEffort.card))
        .order_by(desc("last_day"), desc("series_id"), desc("card"))
        .offset((page - 1) * CARDS_ON_PAGE)
        .limit(CARDS_ON_PAGE + 1)
        .subquery()
    )
    card = cards.c
    start = select(CaptureRow.time).filter_by(series_id=card.series_id, number=card.card)
    individuals = select(func.coalesce(func.sum(DailyCatch.individuals), 0)).where(
        DailyCatch.trap_id == trap.id,
        col(DailyCatch.day).between(card.first_day, card.last_day),
        DailyCatch.series_id == card.series_id,
        DailyCatch.card == card.card,
    )
    rows = db.execute(
        cards.select()
        .add_columns(start.label("start"), individuals.label("individuals"))
        .order_by(card.last_day.desc(), card.series_id.desc(), card.card.desc())
    )
    listed = [Card.model_validate(row, from_attributes=True) for row in rows]
    calendar = Calendar(db, trap)
    for each in listed:
        each.start = each.start and each.start.astimezone(calendar.zone_at(each.start))
    return Cards(cards=listed[:CARDS_ON_PAGE], more=len(listed) > CARDS_ON_PAGE)


def period_of(trap: Trap) -> str:
    return "night" if trap.mode == "moth" else "day"


def _by_direction(days: list[TrapDay]) -> list[Series]:
    forward = [None if d.individuals is None else d.individuals - d.backward for d in days]
    backward = [None if d.individuals is None else d.backward for d in days]
    return [
        Series(name="Forward", values=list(forward)),
        Series(name="Backward", values=list(backward)),
    ]


def _by_taxon(days: list[TrapDay], charted: dict[str, list[int]]) -> list[Series]:
    totals = [day.individuals for day in days]
    if set(charted) <= {""}:
        return [Series(name="Insects", values=list(totals))]
    named = zip(totals, map(sum, zip(*charted.values(), strict=True)), strict=True)
    rest = [(total or 0) - shown for total, shown in named]
    counts = [(name or NOT_IDENTIFIED, charted[name]) for name in sorted(charted, key=not_)]
    if any(rest):
        counts.append(("Other", rest))
    return [
        Series(
            name=name, values=[None if t is None else n for t, n in zip(totals, each, strict=True)]
        )
        for name, each in counts
    ]

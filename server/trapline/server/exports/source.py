"""What every format is written from, one deployment at a time so that memory stays flat."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cache, partial
from itertools import islice
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Result, and_, select, true
from sqlmodel import Session, col

from trapline.server.analysis.loading import load_series
from trapline.server.analysis.series import Series, TrapDay
from trapline.server.exports.names import naming_of
from trapline.server.exports.options import ExportOptions
from trapline.server.exports.positions import Position, position_of
from trapline.server.exports.streams import utc_text
from trapline.server.selection import Placement, placements
from trapline.server.tables import COUNTED, SEX, CaptureRow, IndividualRow
from trapline.server.tables import Series as SeriesRow
from trapline.server.taxa import load_taxonomy

STREAMED = {"yield_per": 1000}  # rows


class Individual(NamedTuple):
    """Those columns of `IndividualRow` that are published."""

    series_id: int
    number: int
    first_seen: datetime
    last_seen: datetime
    day: date
    already_there: bool
    card: int | None
    length_mm: float | None
    direction: str | None
    sex: str | None
    score: float
    crop_sha256: str | None
    taxon: str
    given_name: str
    taxon_score: float | None
    identified_by: str
    identified_how: str
    identified_at: datetime | None


@dataclass(frozen=True)
class Stay:
    """A deployment, as it is published."""

    id: str
    trap: str
    placement: Placement
    position: Position


@dataclass(frozen=True)
class Day:
    """One trap's day or night: the unit of effort."""

    id: str
    stay: Stay
    effort: TrapDay

    @property
    def span(self) -> list[str]:
        """The times of its first and last usable capture, if it has any."""
        return [utc_text(datetime.fromtimestamp(s, UTC)) for s in self.effort.span_s or ()]


class Source:
    def __init__(self, session: Session, options: ExportOptions, now: datetime) -> None:
        self.session, self.options, self.now = session, options, now
        self._taxa = options.taxa(session)
        self.naming = cache(partial(naming_of, taxonomy=load_taxonomy(session)))
        self._epochs = dict(session.execute(select(col(SeriesRow.id), col(SeriesRow.epoch))).all())
        self.stays = [
            Stay(_stay_id(placement), trap.name, placement, position_of(placement, options.blur_km))
            for trap in options.traps(session)
            for placement in placements(session, trap, options.mode)
        ]

    def record_id(self, stay: Stay, kind: str, series_id: int, number: int) -> str:
        """The same in every export, and on any server that holds the record."""
        return f"{stay.trap}.{self._epochs[series_id]}.{kind}{number}"

    def individual_id(self, stay: Stay, individual: Individual) -> str:
        return self.record_id(stay, "i", individual.series_id, individual.number)

    def wants(self, taxon: str) -> bool:
        return self._taxa is None or taxon in self._taxa

    def series(self, stay: Stay) -> Series:
        series = load_series(self.session, stay.placement, self.options, self.now)
        return series if self._taxa is None else series.only(self._taxa)

    def days(self, stay: Stay, series: Series) -> list[Day]:
        return [Day(f"{stay.id}.{effort.day}", stay, effort) for effort in series.days()]

    def days_with_catch(
        self, stay: Stay
    ) -> Iterator[tuple[Day, Iterable[tuple[Individual, bool]]]]:
        """Every day, with its individuals and whether each came while the trap was watching."""
        series = self.series(stay)
        timed = zip(self.individuals(stay), map(bool, series.watch >= 0), strict=True)
        for day in self.days(stay, series):
            yield day, islice(timed, day.effort.individuals or 0)

    def individuals(self, stay: Stay) -> Iterator[Individual]:
        with self.columns(stay, *Individual._fields) as rows:
            yield from map(Individual._make, rows)

    def columns(self, stay: Stay, *names: str) -> Result[*tuple[Any, ...]]:
        """Of those that count, in the order of their series' arrivals."""
        table = IndividualRow
        query = (
            select(*(SEX if name == "sex" else getattr(table, name) for name in names))
            .where(self.counted(stay))
            .order_by(col(table.day), col(table.first_seen), col(table.id))
        )
        return self.session.connection().execute(query, execution_options=STREAMED)

    def counted(self, stay: Stay) -> ColumnElement[bool]:
        named = true() if self._taxa is None else col(IndividualRow.taxon).in_(self._taxa)
        on_days = self.options.on_days(IndividualRow)
        return and_(stay.placement.holds(IndividualRow), COUNTED, on_days, named)

    def captured(self, stay: Stay) -> ColumnElement[bool]:
        on_days = self.options.on_days(CaptureRow)
        return and_(stay.placement.holds(CaptureRow), ~col(CaptureRow.test), on_days)

    def names(self) -> list[str]:
        """Every name in the export, "" included if any individual has none."""
        query = select(col(IndividualRow.taxon)).distinct()
        found = (self.session.scalars(query.where(self.counted(stay))) for stay in self.stays)
        return sorted({name for names in found for name in names})


def _stay_id(placement: Placement) -> str:
    deployment = f"d{placement.deployment.id}" if placement.deployment else "d0"
    return f"{placement.trap.name}.{placement.mode}.{deployment}"

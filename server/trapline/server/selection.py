"""Which traps, days and taxon an analysis or an export is about, and where each trap stood."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property
from itertools import zip_longest
from typing import Any, Self, cast

from pydantic import ConfigDict, Field, model_validator
from sqlalchemy import ColumnElement, and_, func, true
from sqlmodel import Session, col, select

from trapline.server.deployments import deployments_of
from trapline.server.tables import CaptureRow, Deployment, IndividualRow, Trap
from trapline.server.taxa import lineage, within
from trapline.server.traps import trap_named
from trapline.shared.errors import UserError
from trapline.shared.records import ModeName
from trapline.shared.settings.base import Section
from trapline.shared.settings.site import Site

NO_CONTROL_CHARACTERS = r"^[^\x00-\x1f]*$"
_EARLIEST, _LATEST = date(1900, 1, 1), date(2200, 1, 1)
# How far a site's day or night can reach from its date's midnight in UTC.
_BEGINS_BEFORE, _ENDS_AFTER = timedelta(hours=14), timedelta(hours=48)


class Selection(Section):
    """Everything, unless it is narrowed. Days are the site's, and nights for moth screens."""

    # A page's address may hold other keys.
    model_config = ConfigDict(extra="ignore", defer_build=False)

    trap: tuple[str, ...] = Field((), max_length=500, description="Names of traps")
    group: str | None = Field(None, max_length=200, pattern=NO_CONTROL_CHARACTERS)
    mode: ModeName | None = None
    first: date | None = Field(None, description="The first day", ge=_EARLIEST, le=_LATEST)
    last: date | None = Field(None, description="The last day, included", ge=_EARLIEST, le=_LATEST)
    taxon: str | None = Field(
        None, max_length=200, pattern=NO_CONTROL_CHARACTERS, description="With everything below it"
    )

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Any) -> Any:
        """A form sends its empty fields too."""
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if value not in ("", [""])}

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.first and self.last and self.last < self.first:
            raise ValueError("the last day is before the first")
        return self

    def traps(self, session: Session) -> list[Trap]:
        query = select(Trap).where(col(Trap.mode).is_not(None)).order_by(col(Trap.name))
        if self.trap:
            query = query.where(col(Trap.id).in_([trap_named(session, n).id for n in self.trap]))
        if self.group:
            query = query.where(Trap.group == self.group)
        return list(session.exec(query))

    def taxa(self, session: Session) -> list[str] | None:
        """The accepted names that are wanted, or None for all."""
        if not self.taxon:
            return None
        if not lineage(session, self.taxon):
            raise UserError(f"no taxon named {self.taxon} is known here")
        return within(session, self.taxon)

    def on_days(self, table: type[CaptureRow | IndividualRow]) -> ColumnElement[bool]:
        return col(table.day).between(self.first or date.min, self.last or date.max)


def first_seen_on(first: date | None, last: date | None) -> list[ColumnElement[bool]]:
    """Individuals of these days, for a query that goes through them in order of time."""
    seen, conditions = col(IndividualRow.first_seen), []
    # The bounds on the time let an index find the days; the wrapped day keeps it to that index.
    day = func.coalesce(IndividualRow.day, IndividualRow.day)
    if first:
        conditions += [day >= first, seen >= datetime.combine(first, time(), UTC) - _BEGINS_BEFORE]
    if last:
        conditions += [day <= last, seen < datetime.combine(last, time(), UTC) + _ENDS_AFTER]
    return conditions


@dataclass(frozen=True)
class Placement:
    """A trap's records of one mode in one deployment.

    Every record has one: the first deployment takes what came before it, and each takes what
    came until the next began.
    """

    trap: Trap
    mode: ModeName
    deployment: Deployment | None
    since: datetime | None
    until: datetime | None

    @cached_property
    def site(self) -> Site:
        where = self.deployment or self.trap
        return Site(latitude=where.latitude, longitude=where.longitude, timezone=where.timezone)

    def holds(self, table: type[CaptureRow | IndividualRow]) -> ColumnElement[bool]:
        when = col(CaptureRow.time if table is CaptureRow else IndividualRow.first_seen)
        return and_(
            col(table.trap_id) == self.trap.id,
            col(table.mode) == self.mode,
            when >= self.since if self.since else true(),
            when < self.until if self.until else true(),
        )


def placements(session: Session, trap: Trap, mode: ModeName | None = None) -> Iterator[Placement]:
    """Those of a trap, in order. A trap may have been rebuilt for another mode."""
    modes = {
        found
        for table in (CaptureRow, IndividualRow)
        for found in session.exec(select(table.mode).where(table.trap_id == trap.id).distinct())
        if mode in (None, found)
    }
    deployments = deployments_of(session, trap.id)
    moves = [deployment.start for deployment in deployments[1:]]
    for deployment, since, until in zip_longest(deployments, [None, *moves], moves):
        for found in sorted(modes):
            yield Placement(trap, cast(ModeName, found), deployment, since, until)

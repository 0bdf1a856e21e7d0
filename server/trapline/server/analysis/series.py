"""What every analysis starts from: one trap's effort and catch at one site."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from datetime import date
from typing import Self

import numpy as np

from trapline.server.analysis.arrays import Flags, Floats, Integers, Names
from trapline.server.analysis.effort import Captures, Watches, watch_of, watches
from trapline.shared.records import ModeName
from trapline.shared.settings.site import Site


@dataclass(frozen=True)
class Arrivals:
    """The individuals that count, in any order. In a duct each is a passage."""

    first_seen_s: Floats
    day: Integers
    already_there: Flags
    taxon: Names  # "" where not identified


@dataclass(frozen=True)
class TrapDay:
    trap: str
    day: date
    captures: int
    usable_captures: int
    hours: float
    individuals: int | None  # None where the day is missing, which is not zero
    timed: int  # those that came while the trap was watching


@dataclass(frozen=True)
class Series:
    trap: str
    mode: ModeName
    site: Site
    captures: Captures
    watches: Watches
    arrivals: Arrivals
    watch: Integers  # for each arrival, the index of its span in `watches`, or -1

    @classmethod
    def of(
        cls, trap: str, mode: ModeName, site: Site, captures: Captures, arrivals: Arrivals
    ) -> Self:
        spans = watches(mode, captures)
        watch = np.where(arrivals.already_there, -1, watch_of(mode, spans, arrivals.first_seen_s))
        return cls(trap, mode, site, captures, spans, arrivals, watch)

    def only(self, taxa: Collection[str]) -> Self:
        """The same effort, with the catch of these names alone."""
        names = set(taxa)
        return self._keeping(np.array([name in names for name in self.arrivals.taxon], bool))

    def relabelled(self, label_of: Callable[[str], str]) -> Self:
        """With each name replaced, by its family's for example."""
        labels = {name: label_of(name) for name in set(self.arrivals.taxon)}
        taxon = np.array([labels[name] for name in self.arrivals.taxon], object)
        return replace(self, arrivals=replace(self.arrivals, taxon=taxon))

    def between(self, first: date | None, last: date | None) -> Self:
        """These days alone. Effort is judged before the cut, so a day's never depends on it."""

        def inside(day: Integers) -> Flags:
            return (day >= (first or date.min).toordinal()) & (
                day <= (last or date.max).toordinal()
            )

        old, spans = self.captures, self.watches
        kept, watched = inside(old.day), inside(spans.day)
        renumbered = np.append(np.where(watched, np.cumsum(watched) - 1, -1), -1)
        return replace(
            self,
            captures=Captures(old.time_s[kept], old.day[kept], old.usable[kept], old.card[kept]),
            watches=Watches(spans.start_s[watched], spans.end_s[watched], spans.day[watched]),
            watch=renumbered[self.watch],
        )._keeping(inside(self.arrivals.day))

    def arrivals_by_watch(self) -> Integers:
        return np.bincount(self.watch[self.watch >= 0], minlength=len(self.watches.day))

    def days(self) -> list[TrapDay]:
        """Every day from the first record to the last, the missing ones included."""
        known = np.concatenate([self.captures.day, self.arrivals.day])
        if not len(known):
            return []
        first, count = int(known.min()), int(np.ptp(known)) + 1

        def total(day: Integers, weights: Floats | Flags | Integers | None = None) -> list[float]:
            return [float(value) for value in np.bincount(day - first, weights, count)]

        columns = zip(
            total(self.captures.day),
            total(self.captures.day, self.captures.usable),
            total(self.watches.day, self.watches.hours),
            total(self.arrivals.day),
            total(self.watches.day, self.arrivals_by_watch()),
            strict=True,
        )
        return [
            TrapDay(
                self.trap,
                date.fromordinal(first + offset),
                int(captures),
                int(usable),
                hours,
                int(individuals) if usable or individuals else None,
                int(timed),
            )
            for offset, (captures, usable, hours, individuals, timed) in enumerate(columns)
        ]

    def _keeping(self, kept: Flags) -> Self:
        old = self.arrivals
        arrivals = Arrivals(
            old.first_seen_s[kept], old.day[kept], old.already_there[kept], old.taxon[kept]
        )
        return replace(self, arrivals=arrivals, watch=self.watch[kept])


def trap_days(season: Iterable[Series]) -> list[TrapDay]:
    return [day for series in season for day in series.days()]

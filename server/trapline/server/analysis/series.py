"""What every analysis starts from: one trap's effort and catch at one site."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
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
    span_s: tuple[float, float] | None  # its first and last usable capture
    missing: str  # why, where it is


@dataclass(frozen=True)
class Series:
    trap: str
    mode: ModeName
    site: Site
    captures: Captures
    watches: Watches
    arrivals: Arrivals
    watch: Integers  # for each arrival, the index of its span in `watches`, or -1
    missing: Mapping[int, str] = field(default_factory=dict)  # reasons, by day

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

        wanted = range((first or date.min).toordinal(), (last or date.max).toordinal() + 1)

        def inside(day: Integers) -> Flags:
            return (day >= wanted.start) & (day < wanted.stop)

        old, spans = self.captures, self.watches
        kept, watched = inside(old.day), inside(spans.day)
        renumbered = np.append(np.where(watched, np.cumsum(watched) - 1, -1), -1)
        return replace(
            self,
            captures=Captures(old.time_s[kept], old.day[kept], old.usable[kept], old.card[kept]),
            watches=Watches(spans.start_s[watched], spans.end_s[watched], spans.day[watched]),
            watch=renumbered[self.watch],
            missing={day: why for day, why in self.missing.items() if day in wanted},
        )._keeping(inside(self.arrivals.day))

    def arrivals_by_watch(self) -> Integers:
        return np.bincount(self.watch[self.watch >= 0], minlength=len(self.watches.day))

    def days(self) -> list[TrapDay]:
        """Every day from the first record to the last, the missing ones included."""
        known = np.concatenate(
            [self.captures.day, self.arrivals.day, np.fromiter(self.missing, int)]
        )
        if not len(known):
            return []
        first, count = int(known.min()), int(np.ptp(known)) + 1

        def total(day: Integers, weights: Floats | Integers | None = None) -> list[float]:
            return [float(value) for value in np.bincount(day - first, weights, count)]

        captures, individuals = total(self.captures.day), total(self.arrivals.day)
        hours = total(self.watches.day, self.watches.hours)
        timed = total(self.watches.day, self.arrivals_by_watch())
        usable_day = self.captures.day[self.captures.usable]
        usable_s = self.captures.time_s[self.captures.usable][np.argsort(usable_day, kind="stable")]
        usable_by_day = np.split(usable_s, np.cumsum(total(usable_day), dtype=int)[:-1])
        days = []
        for at, times_s in enumerate(usable_by_day):
            worked = len(times_s) or individuals[at]
            days.append(
                TrapDay(
                    trap=self.trap,
                    day=date.fromordinal(first + at),
                    captures=int(captures[at]),
                    usable_captures=len(times_s),
                    hours=hours[at],
                    individuals=int(individuals[at]) if worked else None,
                    timed=int(timed[at]),
                    span_s=(float(times_s[0]), float(times_s[-1])) if len(times_s) else None,
                    missing="" if worked else self.missing.get(first + at, "no usable capture"),
                )
            )
        return days

    def _keeping(self, kept: Flags) -> Self:
        old = self.arrivals
        arrivals = Arrivals(
            old.first_seen_s[kept], old.day[kept], old.already_there[kept], old.taxon[kept]
        )
        return replace(self, arrivals=arrivals, watch=self.watch[kept])


def trap_days(season: Iterable[Series]) -> list[TrapDay]:
    return [day for series in season for day in series.days()]

"""When in the day insects come: daily profiles and the actogram.

An insect came at some time between two captures, so it and that span's hours both go to the
span's middle. A bin that was never watched is NaN, not zero.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from trapline.server.analysis.arrays import Floats, Integers
from trapline.server.analysis.rates import Rate, rate
from trapline.server.analysis.series import Series
from trapline.server.analysis.zeitgeber import (
    DAY_S,
    EPOCH_ORDINAL,
    Timescale,
    hours_of_day,
    local_seconds,
)

BINS = 24
LONGEST_SPAN_HOURS = 3.0  # a card photographed twice a day says nothing of the hour


@dataclass(frozen=True)
class Profiles:
    """Arrivals of each taxon (rows) in each hour of the day (columns), and the hours watched."""

    taxa: tuple[str, ...]
    counts: Integers
    hours: Floats

    def rates(self, taxon: str | None = None) -> list[Rate]:
        """One taxon's profile, or that of them all, with exact Poisson intervals."""
        counts = self.counts.sum(axis=0) if taxon is None else self.counts[self.taxa.index(taxon)]
        return [rate(count, hours) for count, hours in zip(counts, self.hours, strict=True)]

    def only(self, taxa: Sequence[str]) -> "Profiles":
        rows = [self.taxa.index(taxon) for taxon in taxa]
        return Profiles(tuple(taxa), self.counts[rows], self.hours)


@dataclass(frozen=True)
class Actogram:
    days: tuple[date, ...]  # by the site's calendar, with none left out
    counts: Integers  # a row a day, a column for each hour of the clock
    hours: Floats
    from_hour: int  # that of the first column

    @property
    def per_hour(self) -> Floats:
        return self.counts / np.where(self.hours > 0, self.hours, np.nan)


def daily_profiles(season: Iterable[Series], timescale: Timescale = "warped") -> Profiles:
    """Every taxon's profile, the most caught first."""
    hours = np.zeros(BINS)
    counts: dict[str, list[int]] = {}
    for series in season:
        spans = series.watches
        hour = hours_of_day(spans.middle_s, series.site, timescale)
        known = ~np.isnan(hour) & (spans.hours <= LONGEST_SPAN_HOURS)
        bins = np.where(known, hour, -1).astype(int)
        hours += np.bincount(bins[known], spans.hours[known], BINS)
        arrival_bins = np.append(bins, -1)[series.watch].tolist()
        for taxon, column in zip(series.arrivals.taxon, arrival_bins, strict=True):
            if column >= 0:
                counts.setdefault(taxon, [0] * BINS)[column] += 1
    taxa = sorted(counts, key=lambda taxon: (-sum(counts[taxon]), taxon))
    return Profiles(tuple(taxa), np.array([counts[t] for t in taxa], int).reshape(-1, BINS), hours)


def actogram(season: Iterable[Series], from_hour: int = 0) -> Actogram:
    """With `from_hour=12`, each row holds one whole night."""
    cells, counts, hours = [np.zeros(0, int)], [np.zeros(0, int)], [np.zeros(0)]
    for series in season:
        brief = series.watches.hours <= LONGEST_SPAN_HOURS
        local_s = local_seconds(series.watches.middle_s[brief], series.site)
        cells.append((local_s // (DAY_S / BINS)).astype(int) - from_hour)
        counts.append(series.arrivals_by_watch()[brief])
        hours.append(series.watches.hours[brief])
    cell = np.concatenate(cells)
    days = range(cell.min() // BINS, cell.max() // BINS + 1) if len(cell) else range(0)

    def grid(values: Floats | Integers) -> Floats:
        totals = np.bincount(cell - days.start * BINS, values, len(days) * BINS)
        return totals.astype(float).reshape(-1, BINS)

    return Actogram(
        tuple(date.fromordinal(EPOCH_ORDINAL + day) for day in days),
        grid(np.concatenate(counts)).astype(int),
        grid(np.concatenate(hours)),
        from_hour,
    )

"""Catch per usable trap-hour, with 95% intervals."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import median_filter
from scipy.special import gammaincinv

from trapline.server.analysis.arrays import Floats
from trapline.server.analysis.series import Series, TrapDay, trap_days

WINDOW = 5  # captures, as in Geissmann et al. 2022


@dataclass(frozen=True)
class Rate:
    """Insects an hour. With no watched time there is no rate, and the three figures are None."""

    timed: int
    hours: float
    per_hour: float | None
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Catch:
    individuals: int | None  # all that count; None where every day is missing
    trap_days: int  # with a usable capture
    missing_days: int
    missing_reasons: tuple[str, ...]
    rate: Rate


def rate(counts: ArrayLike, hours: ArrayLike) -> Rate:
    """The pooled rate of one or more samples, such as trap-days.

    One sample gets the exact Poisson interval. Insects come in bursts, so for several it is
    widened by how much more than Poisson they differ (a quasi-Poisson interval).
    """
    sampled = np.atleast_1d(np.asarray(hours, float)) > 0
    caught = np.atleast_1d(np.asarray(counts, float))[sampled]
    watched = np.atleast_1d(np.asarray(hours, float))[sampled]
    if not len(watched):
        return Rate(0, 0.0, None, None, None)
    count, total_hours = float(caught.sum()), float(watched.sum())
    dispersion = 1.0
    if count and len(caught) > 1:
        expected = watched * count / total_hours
        dispersion = max(
            1.0, float(((caught - expected) ** 2 / expected).sum()) / (len(caught) - 1)
        )
    independent, scale = count / dispersion, dispersion / total_hours
    low = float(gammaincinv(independent, 0.025)) * scale if count else 0.0
    high = float(gammaincinv(independent + 1, 0.975)) * scale
    return Rate(round(count), total_hours, count / total_hours, low, high)


def catch(days: Sequence[TrapDay]) -> Catch:
    counts = [day.individuals for day in days if day.individuals is not None]
    pooled = rate([day.timed for day in days], [day.hours for day in days])
    reasons = tuple(sorted({day.missing for day in days} - {""}))
    total = sum(counts) if counts else None
    return Catch(total, len(counts), len(days) - len(counts), reasons, pooled)


def catch_by_trap(season: Iterable[Series]) -> dict[str, Catch]:
    by_trap = defaultdict(list)
    for day in trap_days(season):
        by_trap[day.trap].append(day)
    return {trap: catch(days) for trap, days in sorted(by_trap.items())}


def seasonal_curve(season: Iterable[Series], *, weekly: bool = False) -> dict[date, Catch]:
    """All traps' catch for each day, or each week by its Monday, with none left out."""
    by_period = defaultdict(list)
    for day in trap_days(season):
        by_period[day.day - timedelta(days=day.day.weekday() * weekly)].append(day)
    if not by_period:
        return {}
    first, last = min(by_period).toordinal(), max(by_period).toordinal()
    periods = map(date.fromordinal, range(first, last + 1, 7 if weekly else 1))
    return {period: catch(by_period[period]) for period in periods}


def running_median(counts: ArrayLike) -> Floats:
    """Clear the flicker from counts made frame by frame. Tracked counts have none."""
    return np.asarray(median_filter(np.asarray(counts, float), WINDOW, mode="nearest"), float)


def smoothed_rate(time_s: ArrayLike, cumulative: ArrayLike) -> Floats:
    """Sticky Pi's dN: the centred five-point mean of backward differences, per hour.

    NaN at the ends of the series, where the five are not all known.
    """
    hours = np.diff(np.asarray(time_s, float), prepend=np.nan) / 3600
    return _centred_mean(np.diff(np.asarray(cumulative, float), prepend=np.nan) / hours)


def capture_rate(series: Series) -> tuple[Floats, Floats]:
    """Times and `smoothed_rate` of a trap's catch, which is never smoothed across missing time."""
    spans = series.watches
    lasting = spans.hours > 0  # two frames may share a second
    start_s, end_s = spans.start_s[lasting], spans.end_s[lasting]
    per_hour = series.arrivals_by_watch()[lasting] / spans.hours[lasting]
    breaks = np.flatnonzero(start_s[1:] > end_s[:-1]) + 1
    smoothed = _centred_mean(np.insert(per_hour, breaks, np.nan))
    return np.insert(end_s, breaks, start_s[breaks]), smoothed


def _centred_mean(values: Floats) -> Floats:
    means = np.full(len(values), np.nan)
    if len(values) >= WINDOW:
        means[WINDOW // 2 : -(WINDOW // 2)] = np.convolve(values, np.ones(WINDOW), "valid") / WINDOW
    return means

"""Time of day, by the clock or by the sun."""

from datetime import UTC, date, datetime
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from trapline.server.analysis.arrays import Floats
from trapline.shared.settings.site import Site
from trapline.shared.sun import sun_day

Timescale = Literal["warped", "clock"]
DAY_S = 86_400
EPOCH_ORDINAL = date(1970, 1, 1).toordinal()


def warped_hours(time_s: ArrayLike, site: Site) -> Floats:
    """Warped Zeitgeber time (Geissmann et al. 2022): sunrise is 0 and sunset 12 in every season.

    NaN where the site has no position, and on days when the sun does not both rise and set.
    """
    times = np.atleast_1d(np.asarray(time_s, float))
    if site.latitude is None or site.longitude is None or not len(times):
        return np.full(len(times), np.nan)
    days = np.unique(np.unique(times // DAY_S)[:, None] + np.arange(-2, 3)).astype(int)
    # Each event with its count of half days, which is even at sunrise.
    events_s, halves = [], []
    for day in days:
        sun = sun_day(site.latitude, site.longitude, date.fromordinal(EPOCH_ORDINAL + day), UTC)
        for half, event in enumerate((sun.sunrise, sun.sunset), start=2 * day):
            if event is not None:
                events_s.append(event.timestamp())
                halves.append(half)
    if not halves:
        return np.full(len(times), np.nan)
    following = np.searchsorted(events_s, times, "right")
    in_step = np.concatenate([[False], np.diff(halves) == 1, [False]])[following]
    return np.where(in_step, np.interp(times, events_s, halves) % 2 * 12, np.nan)


def local_seconds(time_s: Floats, site: Site) -> Floats:
    """Seconds since 1970 as the site's wall clock shows them."""

    def offset_s(instant_s: float) -> float:
        offset = datetime.fromtimestamp(instant_s, site.zone).utcoffset()
        return offset.total_seconds() if offset else 0.0

    days, day_of = np.unique(time_s // DAY_S, return_inverse=True)
    at_start = np.array([offset_s(day * DAY_S) for day in days])
    at_end = np.array([offset_s((day + 1) * DAY_S) for day in days])
    offsets = at_start[day_of]
    changing = np.flatnonzero((at_start != at_end)[day_of])
    offsets[changing] = [offset_s(instant_s) for instant_s in time_s[changing]]
    return np.asarray(time_s + offsets, float)


def hours_of_day(time_s: Floats, site: Site, timescale: Timescale) -> Floats:
    if timescale == "warped":
        return warped_hours(time_s, site)
    return local_seconds(time_s, site) % DAY_S / 3600

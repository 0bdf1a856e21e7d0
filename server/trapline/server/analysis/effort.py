"""When a trap was really watching: the one definition of a trap-hour.

A trap watches from one usable capture to the next on the same card or night. One lost capture is
bridged. A longer gap is missing time: nobody knows when the insects seen after it came.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from trapline.server.analysis.arrays import Flags, Floats, Integers
from trapline.shared.records import ModeName

LONGEST_GAP = 2.5  # times the usual interval
_BURST_S = 5.0  # frames this close together say nothing of a card's schedule
_NEARBY = 4  # intervals on each side
_DUCT_RECORD_S = 60.0


@dataclass(frozen=True)
class Captures:
    """A trap's captures in order of time, without its test shots."""

    time_s: Floats  # since 1970, UTC
    day: Integers  # date.toordinal() of the day, or night, that it belongs to
    usable: Flags
    card: Integers  # any constant where there are no cards


@dataclass(frozen=True)
class Watches:
    """The spans that were watched, in order. Each belongs to the day of its closing capture."""

    start_s: Floats
    end_s: Floats
    day: Integers

    @property
    def hours(self) -> Floats:
        return (self.end_s - self.start_s) / 3600

    @property
    def middle_s(self) -> Floats:
        return (self.start_s + self.end_s) / 2


def watches(mode: ModeName, captures: Captures) -> Watches:
    usable = np.flatnonzero(captures.usable)
    time_s, day = captures.time_s[usable], captures.day[usable]
    if mode == "duct":  # filmed without a break, so a record stands for the minute that it starts
        following_s = np.append(time_s[1:], np.inf)
        return Watches(time_s, np.minimum(time_s + _DUCT_RECORD_S, following_s), day)

    usual_s = _usual_by_night(captures) if mode == "moth" else _usual_nearby(captures.time_s)
    run = day if mode == "moth" else captures.card[usable]
    watched = (np.diff(run) == 0) & (np.diff(time_s) <= LONGEST_GAP * usual_s[usable[1:]])
    return Watches(time_s[:-1][watched], time_s[1:][watched], day[1:][watched])


def watch_of(mode: ModeName, spans: Watches, first_seen_s: Floats) -> Integers:
    """The span in which each insect came, or -1 if nobody was watching."""
    if not len(spans.end_s):
        return np.full(len(first_seen_s), -1)
    # A still camera first sees an insect as a span closes; a duct sees it as it happens.
    index = np.searchsorted(spans.end_s, first_seen_s, "right" if mode == "duct" else "left")
    found = index.clip(max=len(spans.end_s) - 1)
    start_s = spans.start_s[found]
    inside = first_seen_s >= start_s if mode == "duct" else first_seen_s > start_s
    return np.where(inside & (index == found), found, -1)


def _usual_nearby(time_s: Floats) -> Floats:
    """The median interval round each capture, which follows a change of schedule."""
    gaps_s = np.diff(time_s)
    scheduled = np.flatnonzero(gaps_s > _BURST_S)
    if not len(scheduled):
        return np.full(len(time_s), _BURST_S)
    # Not SciPy's filter, whose import would take longer than a small export.
    around = sliding_window_view(np.pad(gaps_s[scheduled], _NEARBY, "symmetric"), 2 * _NEARBY + 1)
    medians_s: Floats = np.median(around, axis=1)
    nearest = np.searchsorted(scheduled, np.arange(len(time_s)) - 1)
    return medians_s.take(nearest, mode="clip")


def _usual_by_night(captures: Captures) -> Floats:
    """The longest interval that recurs: captures on motion would drag a median down."""
    usual_s = np.zeros(len(captures.time_s))
    for night in np.split(np.arange(len(usual_s)), np.flatnonzero(np.diff(captures.day)) + 1):
        longest_first = np.sort(np.diff(captures.time_s[night]))[::-1]
        if len(longest_first):
            usual_s[night] = longest_first[min(2, len(longest_first) // 2)]
    return usual_s

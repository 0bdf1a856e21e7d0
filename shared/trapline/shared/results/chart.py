"""A count over time, as one picture."""

import io
from collections.abc import Sequence
from datetime import datetime, timedelta, tzinfo
from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from trapline.shared.records import Capture, Individual, ModeName

_GREEN, _GREY, _RED = "#2f7d5b", "#8a939b", "#c4452d"
_MOST_BARS = 120
_BINS_S = {
    "second": 1, "10 seconds": 10, "minute": 60, "10 minutes": 600, "hour": 3600,
    "6 hours": 21_600, "day": 86_400, "week": 604_800, "year": 31_557_600,
}  # fmt: skip
_dates: Any = dates  # untyped


def chart_png(
    mode: ModeName, captures: Sequence[Capture], individuals: Sequence[Individual], zone: tzinfo
) -> bytes:
    figure = Figure(figsize=(10, 5.6), dpi=110)
    figure.subplots_adjust(0.08, 0.1, 0.97, 0.92, hspace=0.15)
    total: Any
    total, rate = figure.subplots(2, sharex=True, height_ratios=(3, 2))
    individuals = sorted(individuals, key=lambda one: one.first_seen)
    times = [capture.time for capture in captures] + [one.last_seen for one in individuals]
    start, end = min(times), max(max(times), min(times) + timedelta(seconds=2))
    steps = np.array([-1 if one.direction == "backward" else 1 for one in individuals], int)
    running = np.concatenate([[0], steps.cumsum(), [steps.sum()]])
    name = "Net count" if mode == "duct" else "Individuals"
    moments = [start, *(one.first_seen for one in individuals), end]
    total.step(moments, running, where="post", color=_GREEN, label=f"{name} so far")
    usable = sorted((c for c in captures if not c.unusable), key=lambda capture: capture.time)
    if mode != "duct":
        in_view = [capture.in_view for capture in usable]
        total.plot([c.time for c in usable], in_view, ".", ms=3, color=_GREY, label="In view")
    if lost := [capture.time for capture in captures if capture.unusable]:
        total.plot(lost, np.zeros(len(lost)), "|", ms=14, color=_RED, label="Unusable frame")
    total.set_title(f"{name}: {steps.sum()}", loc="left", fontweight="bold")
    total.legend(frameon=False, loc="upper left")

    span_s = (end - start).total_seconds()
    unit = next((unit for unit, s in _BINS_S.items() if span_s / s <= _MOST_BARS), "year")
    bin_s = _BINS_S[unit]
    edges = [start + timedelta(seconds=n * bin_s) for n in range(int(span_s / bin_s) + 2)]
    arrivals = _days([one.first_seen for one in individuals if not one.already_there])
    rate.stairs(*np.histogram(arrivals, _days(edges)), fill=True, color=_GREEN)
    rate.set_ylabel(f"{'Passages' if mode == 'duct' else 'Arrivals'} per {unit}")
    rate.set_xlabel(f"Time ({zone})")
    ticks = _dates.AutoDateLocator(zone)
    rate.xaxis.set(major_locator=ticks, major_formatter=_dates.ConciseDateFormatter(ticks, zone))
    for axes in (total, rate):
        axes.spines[["top", "right"]].set_visible(False)
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.set_ylim(min(0, int(running.min())), max(1, axes.get_ylim()[1]))
    content = io.BytesIO()
    figure.savefig(content, format="png")
    return content.getvalue()


def _days(times: Sequence[datetime]) -> Any:
    return _dates.date2num(times)

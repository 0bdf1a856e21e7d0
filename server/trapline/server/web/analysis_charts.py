"""The analyses' results as charts."""

import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, date, datetime

import numpy as np

from trapline.server.analysis.diversity import Accumulated
from trapline.server.analysis.ordination import Ordination
from trapline.server.analysis.rates import Catch, Rate, capture_rate
from trapline.server.analysis.rhythm import BINS, Actogram, Profiles
from trapline.server.analysis.series import Series as TrapSeries
from trapline.server.analysis.zeitgeber import Timescale
from trapline.server.web.charts import Chart, Number, Series
from trapline.server.wording import significant

RATE = "Insects per trap-hour"
ACTOGRAM_DAYS = 120
SMOOTHED_POINTS = 3000
_HOURS = [f"{hour:02}" for hour in range(BINS)]
_TIME_OF_DAY = {
    "warped": "Warped Zeitgeber hour (0 is sunrise, 12 sunset)",
    "clock": "Hour on the site's clock",
}


def season_chart(curve: Mapping[date, Catch], weekly: bool) -> Chart:
    hours = _rounded(catch.rate.hours for catch in curve.values())
    return Chart(
        id="season",
        title="Catch through the season",
        kind="lines",
        x_label="Week from" if weekly else "Day",
        y_label=RATE,
        x=[day.isoformat() for day in curve],
        series=[
            _with_interval("All", [catch.rate for catch in curve.values()]),
            Series(name="Trap-hours", values=hours, draw="dashed", right_axis="Usable trap-hours"),
        ],
        missing=[_why_missing(catch) for catch in curve.values()],
        note="The band is a 95% interval. Shaded time is missing, not zero.",
    )


def taxa_season_chart(curves: Mapping[str, Mapping[date, Catch]], whole: Chart) -> Chart:
    series = [
        Series(name=taxon, values=_rounded(catch.rate.per_hour for catch in curve.values()))
        for taxon, curve in curves.items()
    ]
    changes = {"id": "season-by-taxon", "title": "Taxa through the season", "note": ""}
    return whole.model_copy(update=changes | {"series": series})


def traps_chart(by_trap: Mapping[str, Catch]) -> Chart:
    return Chart(
        id="traps",
        title="Catch by trap",
        kind="bars",
        x_label="Trap",
        y_label=RATE,
        x=list(by_trap),
        series=[_with_interval("All", [catch.rate for catch in by_trap.values()])],
        missing=[_why_missing(catch) for catch in by_trap.values()],
        note="Whiskers are 95% intervals, which allow for how much days differ.",
    )


def smoothed_chart(series: TrapSeries) -> Chart:
    time_s, per_hour = (values[-SMOOTHED_POINTS:] for values in capture_rate(series))
    times = (datetime.fromtimestamp(s, UTC).astimezone(series.site.zone) for s in time_s)
    cut = f" The last {SMOOTHED_POINTS:,} are shown." if len(time_s) == SMOOTHED_POINTS else ""
    return Chart(
        id="smoothed",
        title="Smoothed capture rate",
        kind="lines",
        x_label="Time",
        y_label="Insects per hour",
        x=[time.isoformat()[:16] for time in times],
        series=[Series(name=series.trap, values=_rounded(per_hour))],
        note=f"The mean over five captures, broken wherever time is missing.{cut}",
    )


def profile_chart(profiles: Profiles, timescale: Timescale, taxon: str | None = None) -> Chart:
    rates = profiles.rates(taxon)
    return Chart(
        id="profile" if taxon is None else f"profile {taxon}",
        title=taxon or "Daily rhythm",
        kind="bars",
        x_label=_TIME_OF_DAY[timescale],
        y_label=RATE,
        x=_HOURS,
        series=[_with_interval(taxon or "All", rates)],
        missing=[None if rate.hours else "not watched" for rate in rates],
        night_from=BINS // 2 if timescale == "warped" else None,
        note=f"{sum(rate.timed for rate in rates):,} arrivals, with 95% intervals."
        + ("" if all(rate.hours for rate in rates) else " Shaded hours were not watched."),
    )


def actogram_chart(actogram: Actogram) -> Chart:
    rows = list(zip(actogram.days, actogram.per_hour, strict=True))
    cut = f" The last {ACTOGRAM_DAYS} days are shown." if len(rows) > ACTOGRAM_DAYS else ""
    most = max(np.nan_to_num(row).max() for _, row in rows[-ACTOGRAM_DAYS:])
    return Chart(
        id="actogram",
        title="Actogram",
        kind="heatmap",
        x_label=_TIME_OF_DAY["clock"],
        y_label=RATE,
        x=_HOURS[actogram.from_hour :] + _HOURS[: actogram.from_hour],
        series=[Series(name=str(day), values=_rounded(row)) for day, row in rows[-ACTOGRAM_DAYS:]],
        note=f"Full green is {significant(most)} insects per trap-hour. Grey was not watched.{cut}",
    )


def rhythm_map_chart(ordination: Ordination) -> Chart:
    series = []
    placed = zip(ordination.taxa, ordination.points.round(4), ordination.ellipses, strict=True)
    for taxon, (x, y), ellipse in placed:
        edge_x, edge_y = ellipse.outline().round(4).T.tolist()
        series.append(Series(name=taxon, x=[x], values=[y]))
        series.append(Series(name=taxon, x=edge_x, values=edge_y, draw="outline"))
    return Chart(
        id="rhythm-map",
        title="Taxa by their daily rhythms",
        kind="scatter",
        x_label="Dimension 1",
        y_label="Dimension 2",
        series=series,
        note="Taxa that come at the same hours lie close together. Each ellipse holds 95% of "
        f"{len(ordination.replicates)} bootstrap replicates. Stress {ordination.stress:.2f}.",
    )


def accumulation_chart(curve: Sequence[Accumulated]) -> Chart:
    columns = [
        _rounded(getattr(point, part) for point in curve) for part in ("taxa", "low", "high")
    ]
    return Chart(
        id="accumulation",
        title="Species accumulation",
        kind="lines",
        x_label="Trap-days",
        y_label="Taxa",
        x=[point.trap_days for point in curve],
        series=[Series(name="Taxa", values=columns[0], low=columns[1], high=columns[2])],
        note="The taxa to expect from that many trap-days, with a 95% interval. "
        "Where it has levelled off, more trapping will add few.",
    )


def _with_interval(name: str, rates: Sequence[Rate]) -> Series:
    return Series(
        name=name,
        values=_rounded(rate.per_hour for rate in rates),
        low=_rounded(rate.low for rate in rates),
        high=_rounded(rate.high for rate in rates),
    )


def _why_missing(catch: Catch) -> str | None:
    if catch.rate.hours:
        return None
    if catch.trap_days:
        return "too few captures for a rate"
    return ", ".join(catch.missing_reasons) or "no trap was out"


def _rounded(values: Iterable[float | None]) -> list[Number]:
    return [None if v is None or math.isnan(v) else round(float(v), 5) for v in values]

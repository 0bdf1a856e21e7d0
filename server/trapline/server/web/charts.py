"""A chart as data: pages draw it, the API gives it as it is, and it can be saved as CSV."""

from collections.abc import Iterator, Mapping
from typing import Literal

from pydantic import BaseModel

Number = int | float | None  # None is missing, which is drawn as a gap and never as zero


class Series(BaseModel):
    name: str
    values: list[Number]
    # An interval round each value: a band on lines, whiskers on bars.
    low: list[Number] | None = None
    high: list[Number] | None = None
    # Scatter only: each value's own x. A series of the same name shares its colour.
    x: list[float] | None = None
    draw: Literal["line", "dashed", "outline"] | None = None  # instead of the chart's own kind
    right_axis: str | None = None  # the label of a second axis that this series uses


class Chart(BaseModel):
    id: str  # unique on its page, and the CSV file's name
    title: str
    # In a heatmap each series is a row.
    kind: Literal["bars", "lines", "scatter", "heatmap"]
    x_label: str
    y_label: str
    # Labels, dates as 2026-06-30, local times as 2026-06-30T22:00, or numbers. Bars are stacked.
    x: list[str] | list[int] | list[float] = []
    series: list[Series]
    note: str = ""
    from_zero: bool = True  # as counts and rates are drawn
    night_from: int | None = None  # the place in `x` from which it is dark
    missing: list[str | None] | None = None  # for each x, why nothing is known there

    def table(self) -> tuple[list[str], list[list[str | Number]]]:
        """The header and rows of the chart's CSV."""
        if self.kind == "scatter":
            points: list[list[str | Number]] = [
                [series.name, series.draw or "point", x, y]
                for series in self.series
                for x, y in zip(series.x or (), series.values, strict=True)
            ]
            return ["series", "part", self.x_label, self.y_label], points
        columns: list[tuple[str, list[str | Number]]] = [(self.x_label, list(self.x))]
        for series in self.series:
            columns.append((series.name, list(series.values)))
            if series.low is not None and series.high is not None:
                columns.append((f"{series.name} low", list(series.low)))
                columns.append((f"{series.name} high", list(series.high)))
        if self.missing is not None:
            columns.append(("missing", list(self.missing)))
        rows = zip(*(cells for _, cells in columns), strict=True)
        return [name for name, _ in columns], [list(row) for row in rows]


def charts_in(value: object) -> Iterator[Chart]:
    """Every chart in what a page was given, however deep."""
    if isinstance(value, Chart):
        yield value
    elif isinstance(value, BaseModel):
        yield from charts_in(vars(value))
    elif isinstance(value, Mapping):
        yield from charts_in(list(value.values()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from charts_in(item)

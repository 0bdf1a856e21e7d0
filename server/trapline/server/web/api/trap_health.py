"""How one trap has been working: its captures against its schedule, the weather, its battery."""

from collections import defaultdict
from datetime import UTC, timedelta
from statistics import fmean
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field
from sqlmodel import Session, col, func, select

from trapline.server.days import Calendar
from trapline.server.tables import HealthRow, Trap
from trapline.server.tallies.tables import DailyClimate
from trapline.server.tallies.trap_days import DAY, TrapDay, days_between, start_of, trap_days
from trapline.server.web.api.catch import period_of, span_of
from trapline.server.web.api.traps import TheTrap
from trapline.server.web.api.window import MAX_DAYS, Span, Window
from trapline.server.web.charts import Chart, Number, Series
from trapline.server.web.dependencies import Db, Now

router = APIRouter(tags=["Traps"])

HOURLY_UP_TO = timedelta(days=14)
_HOUR = timedelta(hours=1)
_SENSORS = ("temperature_c", "humidity_percent", "battery_v")

Readings = tuple[list[str], list[list[Number]]]  # the times, and each sensor's means


class RecentWindow(Window):
    days: int = Field(7, ge=1, le=MAX_DAYS, description="How many, unless both ends are given")


class Working(BaseModel):
    span: Span | None
    expected: int | None = None
    usable: int = 0
    unusable: dict[str, int] = {}
    captures: Chart | None = None
    climate: Chart | None = Field(None, description="Null if no sensor has reported")
    battery: Chart | None = None


@router.get("/traps/{trap_id}/health")
def show_health(
    db: Db, now: Now, trap: TheTrap, window: Annotated[RecentWindow, Query()]
) -> Working:
    """Expected against usable captures, and sensors' means: hourly up to 14 days, then daily."""
    span = span_of(db, trap, window, now)
    if span is None:
        return Working(span=None)
    days = trap_days(db, trap, span.first, span.last, now)
    flaws = sorted({flaw for day in days for flaw in day.unusable})
    scheduled = days[0].expected is not None
    working = Working(
        span=span,
        expected=sum(day.expected or 0 for day in days) if scheduled else None,
        usable=sum(day.usable for day in days),
        unusable={flaw: sum(day.unusable.get(flaw, 0) for day in days) for flaw in flaws},
        captures=_captures_chart(trap, days, flaws),
    )
    hourly = span.length <= HOURLY_UP_TO
    times, (temperature, humidity, battery) = (_hourly if hourly else _daily)(db, trap, span)

    def chart(name: str, title: str, unit: str, *series: Series) -> Chart | None:
        measured = [each for each in series if any(value is not None for value in each.values)]
        return (
            Chart(
                id=f"{trap.name}-{name}",
                title=title,
                kind="lines",
                x_label="time" if hourly else "day",
                y_label=unit,
                x=times,
                series=measured,
                from_zero=False,
                note="Hourly means, on the site’s clock."
                if hourly
                else "Means of each day in UTC.",
            )
            if measured
            else None
        )

    working.climate = chart(
        "climate",
        "Temperature and humidity",
        "°C",
        Series(name="Temperature (°C)", values=temperature),
        Series(name="Humidity (%)", values=humidity, right_axis="% humidity"),
    )
    working.battery = chart("battery", "Battery", "volts", Series(name="Volts", values=battery))
    return working


def _captures_chart(trap: Trap, days: list[TrapDay], flaws: list[str]) -> Chart:
    series = [Series(name="Usable", values=[day.usable for day in days])]
    for flaw in flaws:
        series.append(
            Series(name=flaw.capitalize(), values=[d.unusable.get(flaw, 0) for d in days])
        )
    if days[0].expected is not None:
        series.append(Series(name="Expected", values=[d.expected for d in days], draw="dashed"))
    return Chart(
        id=f"{trap.name}-captures",
        title="Expected and usable captures",
        kind="bars",
        x_label=period_of(trap),
        y_label="minutes filmed" if trap.mode == "duct" else "captures",
        x=[day.day.isoformat() for day in days],
        series=series,
    )


def _hourly(db: Session, trap: Trap, span: Span) -> Readings:
    calendar = Calendar(db, trap)
    since, until = (
        start_of(day, trap.mode, calendar).astimezone(UTC) for day in (span.first, span.last + DAY)
    )
    by_hour: list[dict[int, list[float]]] = [defaultdict(list) for _ in _SENSORS]
    rows = select(HealthRow.time).add_columns(*(getattr(HealthRow, name) for name in _SENSORS))
    inside = (
        col(HealthRow.trap_id) == trap.id,
        col(HealthRow.time) >= since,
        col(HealthRow.time) < until,
    )
    for time, *values in db.execute(rows.where(*inside)):
        hour = (time - since) // _HOUR
        for sensor, value in zip(by_hour, values, strict=True):
            if value is not None:
                sensor[hour].append(value)
    hours = range((until - since) // _HOUR)
    starts = (since + hour * _HOUR for hour in hours)
    return (
        [start.astimezone(calendar.zone_at(start)).isoformat()[:16] for start in starts],
        [[round(fmean(s[hour]), 2) if hour in s else None for hour in hours] for s in by_hour],
    )


def _daily(db: Session, trap: Trap, span: Span) -> Readings:
    inside = (
        col(DailyClimate.trap_id) == trap.id,
        col(DailyClimate.day).between(span.first, span.last),
    )
    means = [
        getattr(DailyClimate, name) / func.nullif(getattr(DailyClimate, f"{name}_readings"), 0)
        for name in _SENSORS
    ]
    by_day = select(col(DailyClimate.day)).add_columns(*means).where(*inside)
    rows = {day: rest for day, *rest in db.connection().execute(by_day).all()}
    days = days_between(span.first, span.last)
    by_sensor = zip(*(rows.get(day, [None] * len(_SENSORS)) for day in days), strict=True)
    return (
        [day.isoformat() for day in days],
        [[mean and round(mean, 2) for mean in sensor] for sensor in by_sensor],
    )

"""The flow of crickets through a duct, by sex."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from sqlalchemy import select as select_columns
from sqlmodel import Session, col, func, select

from trapline.server.duct.totals import MINUTE, SIGN, Span, reported_until
from trapline.server.tables import EFFORT, CaptureRow, IndividualRow
from trapline.server.web.charts import Chart, Number, Series
from trapline.server.wording import duration

_MOST_BARS = 72
_BAR_MINUTES = (1, 2, 5, 10, 15, 30, 60, 120, 360, 1440)


def flow_chart(db: Session, span: Span, zone: ZoneInfo, now: datetime, title: str) -> Chart:
    least = (span.end - span.start) / MINUTE / _MOST_BARS
    width = MINUTE * next((m for m in _BAR_MINUTES if m >= least), 1440 * (least // 1440 + 1))
    on_clock = span.start.astimezone(zone)
    first = (
        span.start
        - (on_clock - on_clock.replace(hour=0, minute=0, second=0, microsecond=0)) % width
    )
    starts = [first + bar * width for bar in range(max(-((first - span.end) // width), 1))]

    def bar_of(time: datetime) -> int:
        return min(max((time - first) // width, 0), len(starts) - 1)

    net = {sex: [0] * len(starts) for sex in ("female", "male", "unknown")}
    watched = set()
    # Grouped by the trap's minute, a colony of any size comes as few rows.
    sexes = col(IndividualRow.reviewed_sex), col(IndividualRow.sex)
    groups = select_columns(func.min(IndividualRow.first_seen), func.sum(SIGN), *sexes)
    minute = col(IndividualRow.series_id), col(IndividualRow.first_capture)
    for time, count, persons, traps in db.execute(
        groups.where(span.passages).group_by(*minute, *sexes)
    ):
        net[persons or traps or "unknown"][bar_of(time)] += count
        watched.add(bar_of(time))
    for time in db.exec(select(CaptureRow.time).where(span.minutes, EFFORT)):
        watched |= {bar_of(time), bar_of(time + MINUTE - timedelta(seconds=1))}
    missing = [
        None if bar in watched or start + width > reported_until(now) else "not filmed"
        for bar, start in enumerate(starts)
    ]

    def shown(counts: list[int]) -> list[Number]:
        return [None if why else count for count, why in zip(counts, missing, strict=True)]

    return Chart(
        id="flow",
        title=title,
        kind="bars",
        x_label="time",
        y_label=f"net crickets in {duration(width)}",
        x=[f"{start.astimezone(zone):%Y-%m-%dT%H:%M}" for start in starts],
        series=[Series(name=sex.capitalize(), values=shown(counts)) for sex, counts in net.items()],
        missing=missing,
    )

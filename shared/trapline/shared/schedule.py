"""The times at which a trap captures: a pure function, so the server knows what to expect."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Self

from trapline.shared.records import ModeName
from trapline.shared.settings.schedule import (
    WEEKDAYS,
    Moment,
    ScheduleSettings,
    SunOffset,
    parse_duration,
    parse_moment,
)
from trapline.shared.settings.site import Site

_DAY = timedelta(days=1)
_LOOK_AHEAD = timedelta(days=370)  # past the longest polar season
# A duct films without a break; its interval is the span of one record.
_DEFAULT_EVERY = {"sticky": "20m", "moth": "10m", "duct": "1m"}


@dataclass(frozen=True)
class Period:
    """One night's or day's work, in UTC. Captures fall at `start` and every interval after it."""

    start: datetime
    end: datetime  # not included


@dataclass(frozen=True)
class Schedule:
    start: Moment
    end: Moment
    every: timedelta
    weekdays: frozenset[int]  # Monday is 0
    site: Site

    @classmethod
    def of(cls, mode: ModeName, settings: ScheduleSettings, site: Site) -> Self:
        placed = site.latitude is not None
        default_start, default_end = "00:00", "00:00"
        if mode == "moth":
            default_start, default_end = ("sunset", "sunrise") if placed else ("20:00", "06:00")
        start = parse_moment(settings.start or default_start)
        end = parse_moment(settings.end or default_end)
        if not placed and (isinstance(start, SunOffset) or isinstance(end, SunOffset)):
            raise ValueError("a schedule by the sun needs site.latitude and site.longitude")
        every = None if mode == "duct" else settings.every
        weekdays = frozenset(WEEKDAYS.index(day) for day in settings.weekdays)
        return cls(start, end, parse_duration(every or _DEFAULT_EVERY[mode]), weekdays, site)

    def periods(self, since: datetime, until: datetime) -> Iterator[Period]:
        """Each whole period that overlaps the span, in order."""
        day = since.astimezone(UTC).date() - 3 * _DAY
        period = self._period(day)
        while day <= until.astimezone(UTC).date() + 2 * _DAY:
            day += _DAY
            following = self._period(day)
            if period is not None:
                # Long offsets in a short winter day would otherwise run into the next period.
                end = min(period.end, following.start) if following else period.end
                if period.start < min(end, until) and end > since:
                    yield Period(period.start, end)
            period = following

    def captures(self, since: datetime, until: datetime) -> Iterator[datetime]:
        """Capture times in UTC, from `since` up to but not including `until`."""
        for period in self.periods(since, until):
            for step in self._steps(period, since, until):
                yield period.start + step * self.every

    def count(self, since: datetime, until: datetime) -> int:
        return sum(len(self._steps(p, since, until)) for p in self.periods(since, until))

    def next_capture(self, since: datetime) -> datetime | None:
        """The first capture at or after `since`, or None if there is none within a year."""
        return next(self.captures(since, since + _LOOK_AHEAD), None)

    def period_at(self, instant: datetime) -> Period | None:
        return next(self.periods(instant, instant + timedelta.resolution), None)

    def _steps(self, period: Period, since: datetime, until: datetime) -> range:
        first = -((period.start - max(since, period.start)) // self.every)
        return range(first, -((period.start - min(until, period.end)) // self.every))

    def _period(self, day: date) -> Period | None:
        if day.weekday() not in self.weekdays:
            return None
        start = self._instant(self.start, day, starting=True)
        end = self._instant(self.end, day + _DAY * self._ends_next_day(), starting=False)
        return Period(start, end) if start and end and start < end else None

    def _ends_next_day(self) -> bool:
        """Judged from the words alone, so that a sunset later than "23:00" gives no period at all
        rather than one that lasts all the next day."""
        match self.start, self.end:
            case time() as start, time() as end:
                return end <= start
            case time() as start, SunOffset(event):
                return event == "sunrise" and start >= time(12)
            case SunOffset(event), time() as end:
                return end <= (time(12) if event == "sunset" else time(3))
            case SunOffset() as first, SunOffset() as last if first.event == last.event:
                return last.offset <= first.offset
            case _:
                return isinstance(self.end, SunOffset) and self.end.event == "sunrise"

    def _instant(self, moment: Moment, day: date, *, starting: bool) -> datetime | None:
        if isinstance(moment, time):
            return datetime.combine(day, moment, self.site.zone).astimezone(UTC)
        from trapline.shared.sun import sun_day  # a trap that goes by the clock starts without it

        assert self.site.latitude is not None and self.site.longitude is not None
        sun = sun_day(self.site.latitude, self.site.longitude, day, self.site.zone)
        event = sun.sunset if moment.event == "sunset" else sun.sunrise
        if event is not None:
            return (event + moment.offset + timedelta(seconds=30)).replace(second=0)
        # With no such event, darkness runs from noon to noon, or light from midnight to midnight.
        wants_darkness = starting == (moment.event == "sunset")
        if wants_darkness != sun.polar_night:
            return None
        return sun.noon if sun.polar_night else sun.noon + (-_DAY if starting else _DAY) / 2

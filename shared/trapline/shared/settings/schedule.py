"""When a trap captures, as people write it: "sunset+30m", "22:00", "1h30m"."""

import re
from dataclasses import dataclass
from datetime import time, timedelta
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from trapline.shared.settings.base import Section

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

_DURATION = re.compile(
    r"(?:(\d{1,6})(?:h|hrs?|hours?))?"
    r"(?:(\d{1,6})(?:m|mins?|minutes?))?"
    r"(?:(\d{1,6})(?:s|secs?|seconds?))?"
)
_CLOCK = re.compile(r"(\d{1,2}):(\d\d)(?::(\d\d))?")
_SUN = re.compile(r"(sunrise|sunset)(?:([-+])(.+))?")


@dataclass(frozen=True)
class SunOffset:
    event: Literal["sunrise", "sunset"]
    offset: timedelta = timedelta()


Moment = time | SunOffset


def parse_duration(text: str) -> timedelta:
    match = _DURATION.fullmatch(_plain(text))
    if not match or not any(match.groups()):
        raise ValueError(f'{text!r} is not a length of time; write one like "20m" or "1h30m"')
    hours, minutes, seconds = (int(part or 0) for part in match.groups())
    return timedelta(hours=hours, minutes=minutes, seconds=seconds)


def parse_moment(text: str) -> Moment:
    if sun := _SUN.fullmatch(_plain(text)):
        offset = parse_duration(sun[3]) if sun[3] else timedelta()
        if offset > timedelta(hours=12):
            raise ValueError(f"{text!r} is more than 12 hours from {sun[1]}")
        event: Literal["sunrise", "sunset"] = "sunrise" if sun[1] == "sunrise" else "sunset"
        return SunOffset(event, -offset if sun[2] == "-" else offset)
    if clock := _CLOCK.fullmatch(_plain(text)):
        hour, minute, second = (int(part or 0) for part in clock.groups())
        if minute < 60 and second < 60 and (hour, minute, second) <= (24, 0, 0):
            return time(hour % 24, minute, second)
    raise ValueError(f'{text!r} is not a time of day; write one like "22:00" or "sunset+30m"')


def _plain(text: str) -> str:
    return "".join(text.split()).lower().replace("−", "-").replace("–", "-")


def _as_text(value: object) -> str:
    # TOML reads an unquoted 22:00:00 as a time, and 20 as a number, which then lacks its unit.
    return str(value)


def _a_moment(text: str) -> str:
    parse_moment(text)
    return text


def _a_duration(text: str) -> str:
    if parse_duration(text) > timedelta(days=1):
        raise ValueError(f"{text!r} is longer than a day")
    return text


MomentText = Annotated[str, BeforeValidator(_as_text), AfterValidator(_a_moment)]
DurationText = Annotated[str, BeforeValidator(_as_text), AfterValidator(_a_duration)]


class ScheduleSettings(Section):
    """What is left out takes the mode's default."""

    start: MomentText | None = None
    end: MomentText | None = None  # not included
    every: DurationText | None = None
    weekdays: tuple[str, ...] = Field(WEEKDAYS, min_length=1)  # on which a period starts
    warm_up: DurationText = "0m"  # the lure is on this long before a period starts
    on_motion: bool = True  # moth: capture between the set times too, when something moves
    motion_gap: DurationText = "10s"  # the least time between such captures

    @field_validator("every", "motion_gap")
    @classmethod
    def _not_zero(cls, text: str | None) -> str | None:
        if text is not None and not parse_duration(text):
            raise ValueError("must be at least 1s")
        return text

    @field_validator("weekdays")
    @classmethod
    def _known_days(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        days = set()
        for name in names:
            plain = _plain(name)
            day = next((day for day in WEEKDAYS if len(plain) > 1 and day.startswith(plain)), None)
            if day is None:
                raise ValueError(f'{name!r} is not a weekday; write one like "mon" or "Monday"')
            days.add(day)
        return tuple(day for day in WEEKDAYS if day in days)

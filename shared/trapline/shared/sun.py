"""Sunrise and sunset for any place and date, the polar ones included.

astral's own `sunrise` and `sunset` raise in polar seasons, and can pair a morning with the wrong
evening. Its elevation works everywhere, so each event is found between a solar noon and midnight.
"""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import lru_cache

from astral import Observer
from astral.sun import elevation, noon

# The sun's centre when its upper edge shows, with the usual allowance for refraction.
_HORIZON_DEGREES = -0.833
_HALF_DAY = timedelta(hours=12)


@dataclass(frozen=True)
class SunDay:
    """One day from solar midnight to solar midnight, in UTC. Sunset may fall on the next date."""

    noon: datetime  # mean solar noon, so exactly 24 hours from the next
    sunrise: datetime | None  # None if the sun was up all night, or stays down
    sunset: datetime | None  # None if it stays up all night, or never rose
    polar_night: bool


@lru_cache(maxsize=2048)
def sun_day(latitude: float, longitude: float, day: date, zone: tzinfo) -> SunDay:
    """The solar day whose noon falls on `day` in `zone`."""
    observer = Observer(latitude, longitude)
    mean_noon = datetime.combine(day, time(12), UTC) - timedelta(minutes=round(longitude * 4))
    # Near the date line a zone can be a whole day from its longitude.
    days_off = round((datetime.combine(day, time(12), zone) - mean_noon) / timedelta(days=1))
    mean_noon += timedelta(days=days_off)
    true_noon = noon(observer, day + timedelta(days=days_off))
    if not _is_up(observer, true_noon):
        return SunDay(mean_noon, None, None, polar_night=True)
    sunrise = _crossing(observer, up=true_noon, down=true_noon - _HALF_DAY)
    sunset = _crossing(observer, up=true_noon, down=true_noon + _HALF_DAY)
    return SunDay(mean_noon, sunrise, sunset, polar_night=False)


def _is_up(observer: Observer, instant: datetime) -> bool:
    return elevation(observer, instant, with_refraction=False) > _HORIZON_DEGREES


def _crossing(observer: Observer, up: datetime, down: datetime) -> datetime | None:
    if _is_up(observer, down):
        return None
    while abs(down - up) > timedelta(seconds=1):
        middle = up + (down - up) / 2
        up, down = (middle, down) if _is_up(observer, middle) else (up, middle)
    return up.replace(microsecond=0)

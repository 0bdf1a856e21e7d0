"""Numbers and times as people read them. Pages and alerts share them."""

from datetime import date, datetime, timedelta, tzinfo
from math import floor, log10
from zoneinfo import ZoneInfo


def number(value: float | None, decimals: int = 0) -> str:
    return "–" if value is None else f"{value:,.{decimals}f}".replace("-", "−")


def significant(value: float | None) -> str:
    """About three figures, so that a rare taxon's rate does not read as zero."""
    return number(value, max(0, 2 - floor(log10(abs(value)))) if value else 0)


def counted(amount: int, noun: str, plural: str | None = None) -> str:
    return f"{number(amount)} {noun if amount == 1 else plural or noun + 's'}"


def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.0%}"


def size(byte_count: float | None) -> str:
    if byte_count is None:
        return "–"
    for unit, scale in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if byte_count >= scale:
            return f"{byte_count / scale:.{1 if byte_count < 10 * scale else 0}f} {unit}"
    return f"{byte_count:.0f} B"


def day(value: date) -> str:
    return f"{value.day} {value:%b %Y}"


def short(when: date | datetime, now: datetime) -> str:
    """Without the year, if it is this one."""
    text = f"{when.day} {when:%b}" if when.year == now.year else day(when)
    return f"{text}, {when:%H:%M}" if isinstance(when, datetime) else text


def local(time: datetime | None, zone: tzinfo | str | None = None) -> str:
    """The time on the site's clock, or in the zone that it already carries."""
    if time is None:
        return "–"
    if zone is not None:
        time = time.astimezone(ZoneInfo(zone) if isinstance(zone, str) else zone)
    return f"{day(time)}, {time:%H:%M}"


def duration(span: timedelta) -> str:
    minutes = span.total_seconds() / 60
    if minutes < 1:
        return f"{minutes * 60:.0f} s"
    if minutes < 90:
        return f"{minutes:.0f} min"
    return f"{minutes / 60:.0f} h" if minutes < 48 * 60 else f"{minutes / 1440:.0f} days"


def ago(time: datetime | None, now: datetime) -> str:
    if time is None:
        return "never"
    return "just now" if now - time < timedelta(minutes=1) else f"{duration(now - time)} ago"


def sentence(text: str) -> str:
    """An error's line, which starts in lower case and has no full stop, as a sentence."""
    return text[:1].upper() + text[1:] + ("" if text.endswith((".", "?")) else ".")

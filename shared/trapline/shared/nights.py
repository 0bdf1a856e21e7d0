"""Nights run from noon to noon at the site."""

from datetime import date, datetime, timedelta, tzinfo


def night_of(time: datetime, zone: tzinfo) -> date:
    """The date of the noon on which this time's night began."""
    local = time.astimezone(zone)
    return local.date() - timedelta(days=local.hour < 12)

"""What a trap is doing now, judged against its own schedule."""

from datetime import datetime, timedelta
from itertools import islice
from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from trapline.server.fleet.observations import Observation
from trapline.server.wording import duration, local, short

State = Literal[
    "capturing",
    "asleep",
    "late",
    "not_capturing",
    "stopped",
    "waiting",
    "by_stick",
    "taken_in",
    "revoked",
    "imported",
]

HEARTBEAT = timedelta(minutes=20)  # the longest that a trap which is awake stays quiet
GRACE = timedelta(minutes=15)  # for booting, finding the network and a retry
MISSED_CAPTURES = 3
_PACKING = timedelta(days=1)
_CAPTURE_TIME = timedelta(minutes=1)  # a heartbeat can overtake the capture that is being counted


class Status(BaseModel):
    state: State
    label: str
    until: datetime | None = None  # when it is asleep: its next capture
    due: datetime | None = None  # when it is late: when it should have called


def status_of(seen: Observation, now: datetime) -> Status:
    trap, schedule = seen.trap, seen.schedule
    zone = ZoneInfo(trap.timezone)
    if trap.imported:
        return Status(state="imported", label="Imported")
    if trap.revoked_at:
        return Status(state="revoked", label="Revoked")
    # A trap that goes on capturing after its deployment is watched as before.
    if (end := seen.deployed_until) and end <= now and (seen.last_capture or end) < end + _PACKING:
        return Status(state="taken_in", label="Taken in")
    if trap.last_contact is None and seen.health:
        collected = short(seen.health.time.astimezone(zone).date(), now)
        return Status(state="by_stick", label=f"By stick, up to {collected}")
    if trap.last_contact is None:
        return Status(state="waiting", label="Not heard from yet")
    if seen.health and seen.health.state == "stopped":
        return Status(state="stopped", label="Stopped")
    due = _contact_due(seen, trap.last_contact)
    if now > due + GRACE:
        return Status(state="late", label=f"{duration(now - due)} late", due=due.astimezone(zone))
    if _has_missed_captures(seen):
        return Status(state="not_capturing", label="Not capturing")
    if schedule:
        awake = schedule.period_at(now) is not None
    else:
        awake = seen.health is None or seen.health.state == "awake"
    if awake:
        return Status(state="capturing", label="Capturing")
    wakes = _next_capture(seen, now)
    if wakes is None:
        return Status(state="asleep", label="Asleep")
    wakes = wakes.astimezone(zone)
    when = f"{wakes:%H:%M}" if wakes - now < timedelta(days=1) else local(wakes)
    return Status(state="asleep", label=f"Asleep until {when}", until=wakes)


def _next_capture(seen: Observation, since: datetime) -> datetime | None:
    promised = seen.health.next_capture if seen.health else None
    if promised and promised >= since:
        return promised
    return seen.schedule.next_capture(since) if seen.schedule else None


def _contact_due(seen: Observation, last_contact: datetime) -> datetime:
    promised = seen.health.next_contact if seen.health else None
    if promised is None and seen.health and seen.health.state == "asleep":
        promised = _next_capture(seen, last_contact)
    return max(last_contact + HEARTBEAT, promised or last_contact)


def _has_missed_captures(seen: Observation) -> bool:
    """Up to its last heartbeat, so that captures still on their way are not taken for missed."""
    settings, schedule = seen.settings, seen.schedule
    if not (settings and schedule and seen.setup and seen.health):
        return False
    allowed = MISSED_CAPTURES
    if "battery" in seen.faults:
        allowed *= settings.power.low_battery_stretch
    since = max(seen.setup.time, seen.last_capture or seen.setup.time) + timedelta(seconds=1)
    until = seen.health.time - _CAPTURE_TIME
    if until - since < schedule.every * (allowed - 1):
        return False
    return len(list(islice(schedule.captures(since, until), allowed))) == allowed

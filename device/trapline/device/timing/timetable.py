"""When the station next has work, as APScheduler triggers.

APScheduler's own schedulers sleep on the system clock: a step back stalls them, and a step forward
drops jobs. So the triggers are asked here with the trap's own time, and the station does the wait.
"""

from datetime import UTC, datetime, timedelta

from apscheduler.triggers.base import BaseTrigger
from apscheduler.triggers.combining import OrTrigger
from apscheduler.triggers.interval import IntervalTrigger

from trapline.device.timing.ledger import Ledger
from trapline.shared.schedule import Schedule

_LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)


class CaptureTrigger(BaseTrigger):  # type: ignore[misc]
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def get_next_fire_time(self, previous: datetime | None, now: datetime) -> datetime | None:
        return self._ledger.next_capture(now)


class LureTrigger(BaseTrigger):  # type: ignore[misc]
    """Fires as the warm-up before each period begins, and as the period ends."""

    def __init__(self, schedule: Schedule, warm_up: timedelta) -> None:
        self._schedule, self._warm_up = schedule, warm_up

    def get_next_fire_time(self, previous: datetime | None, now: datetime) -> datetime | None:
        periods = self._schedule.periods(now, now + self._warm_up + timedelta(days=1))
        edges = (edge for period in periods for edge in (period.start - self._warm_up, period.end))
        return min((edge for edge in edges if edge > now), default=None)


class Timetable:
    def __init__(self, ledger: Ledger, warm_up: timedelta, heartbeat: timedelta) -> None:
        beat = IntervalTrigger(seconds=heartbeat.total_seconds(), start_date=_LONG_AGO)
        lure = LureTrigger(ledger.schedule, warm_up)
        self._trigger = OrTrigger([CaptureTrigger(ledger), lure, _After(beat)])

    def next_work(self, now: datetime) -> datetime:
        when: datetime = self._trigger.get_next_fire_time(None, now)
        return when


class _After(BaseTrigger):  # type: ignore[misc]
    """APScheduler's triggers may answer with this very moment, whose work is done."""

    def __init__(self, trigger: BaseTrigger) -> None:
        self._trigger = trigger

    def get_next_fire_time(self, previous: datetime | None, now: datetime) -> datetime | None:
        when: datetime | None = self._trigger.get_next_fire_time(None, now + timedelta(seconds=1))
        return when

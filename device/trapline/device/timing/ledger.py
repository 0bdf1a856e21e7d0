"""Holds the trap to its schedule: every capture that falls due is taken, or put down in a gap."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import groupby

from msgspec import Struct

from trapline.shared.health import Gap, GapReason
from trapline.shared.schedule import Schedule

_TICK = timedelta.resolution
_LATE_AFTER_PERIOD = timedelta(minutes=2)  # time enough to boot
_WORTH_WAITING = timedelta(hours=1)  # for a clock that has stepped back to catch up


class LedgerState(Struct):
    last_taken: datetime | None = None
    settled_until: datetime | None = None  # moves only while the clock is trusted
    stretch: int = 1  # one capture in this many is taken


class Ledger:
    """A capture stands for the latest time that fell due, so a late one still counts.

    Gaps are given without their numbers, which are the recorder's to choose.
    """

    def __init__(self, schedule: Schedule, state: LedgerState) -> None:
        self.schedule, self.state = schedule, state

    def is_due(self, now: datetime) -> bool:
        slot = self._slot_for(now)
        if slot is None or slot < self.earliest(slot):
            return False
        return now - slot < _LATE_AFTER_PERIOD or self.schedule.period_at(now) is not None

    def next_capture(self, now: datetime) -> datetime | None:
        return self.schedule.next_capture(self.earliest(now + _TICK))

    def earliest(self, since: datetime) -> datetime:
        """`since`, or later if the last capture was too recent."""
        if (last := self.state.last_taken) is None:
            return since
        return max(since, last + self.schedule.every * (self.state.stretch - 1) + _TICK)

    def taken(self, now: datetime, *, trusted: bool) -> None:
        self.state.last_taken = now
        if trusted:
            self.state.settled_until = now + _TICK

    def settle(self, now: datetime, reason: GapReason) -> list[Gap]:
        """Give up on what can no longer be taken. `now` must be trusted."""
        state = self.state
        if state.last_taken is not None and state.last_taken > now + _WORTH_WAITING:
            state.last_taken = None
        if state.settled_until is None or state.settled_until > now + _WORTH_WAITING:
            state.settled_until = now
        until = (self._slot_for(now) if self.is_due(now) else None) or now + _TICK
        return self._close(until, (), reason)

    def redated(self, captures: Sequence[datetime], booted: datetime | None) -> list[Gap]:
        """Take in the new times, in order, of the captures made on an untrusted clock.

        `booted` is when this boot truly began, or None if the times are still only a guess.
        """
        state = self.state
        if captures:
            state.last_taken = captures[-1]
        if booted is None:
            return []
        state.settled_until = state.settled_until or min(captures, default=None)
        thinned = state.stretch > 1
        beyond_saving = booted - self.schedule.every + _TICK
        gaps = self._close(beyond_saving, captures, "battery" if thinned else "off")
        if captures:
            gaps += self._close(captures[-1] + _TICK, captures, "battery" if thinned else "clock")
        return gaps

    def _close(self, until: datetime, taken: Sequence[datetime], reason: GapReason) -> list[Gap]:
        since = self.state.settled_until
        if since is None or since >= until:
            return []
        self.state.settled_until = until
        return list(self._gaps(since, until, taken, reason))

    def _gaps(
        self, since: datetime, until: datetime, taken: Sequence[datetime], reason: GapReason
    ) -> Iterator[Gap]:
        def was_taken(slot: datetime) -> bool:
            return bisect_left(taken, slot) < bisect_left(taken, slot + self.schedule.every)

        for covered, slots in groupby(self.schedule.captures(since, until), was_taken):
            if not covered:
                first = last = next(slots)
                count = 1
                for slot in slots:
                    last, count = slot, count + 1
                yield Gap(number=0, time=first, last=last, captures=count, reason=reason)

    def _slot_for(self, now: datetime) -> datetime | None:
        since = now - self.schedule.every + _TICK
        return max(self.schedule.captures(since, now + _TICK), default=None)

"""The trap's own idea of the time, and of how far it can be trusted.

Time is an offset from the monotonic clock, so a system clock that steps disturbs nothing. Only
NTP, the server, a phone or a clock chip may set the offset. Until one does, time carries on from
the last moment known, so the order of captures is kept, and a `Correction` mends them afterwards.
"""

from bisect import bisect_right
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from msgspec import Struct

from trapline.device.clock import Clock
from trapline.shared.records import TimeSource

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_HAND_SET = timedelta(minutes=1)
_JITTER = timedelta(seconds=1)
_MOST_BOOTS = 64


class TimeState(Struct):
    boot_id: str
    booted: datetime  # the time at which the monotonic clock read zero
    source: TimeSource
    last_known: datetime
    run_start: datetime  # untrusted times from here on share this boot's monotonic clock
    first_start: datetime
    last_trusted: datetime | None = None
    earlier_starts: tuple[datetime, ...] = ()  # of the boots since then, up to a limit


@dataclass(frozen=True)
class Correction:
    """How to mend every time that was written down on an untrusted clock."""

    last_trusted: datetime | None
    earlier_starts: tuple[datetime, ...]
    run_start: datetime
    shift: timedelta
    sure: bool  # if not, the new times are only a better guess, and stay untrusted

    def mended(self, time: datetime) -> tuple[datetime, TimeSource]:
        if time >= self.run_start:
            return time + self.shift, "corrected" if self.sure else "untrusted"
        return time + self.shift * self._share(time), "estimated" if self.sure else "untrusted"

    def _share(self, time: datetime) -> float:
        """Earlier boots hide how long the power was off, so they share out the difference."""
        anchor, starts = self.last_trusted, self.earlier_starts
        if anchor is None or anchor >= min(self.run_start, self.run_start + self.shift):
            return 1.0
        if self.shift > timedelta() and len(starts) < _MOST_BOOTS:
            return bisect_right(starts, time) / (len(starts) + 1)  # intervals within a boot hold
        return max(0.0, (time - anchor) / (self.run_start - anchor))


class Timekeeper:
    def __init__(self, clock: Clock, saved: TimeState | None, boot_gap: timedelta) -> None:
        """`boot_gap` is the best guess at the time between the last moment known and this one."""
        self._clock = clock
        if saved is not None and saved.boot_id == clock.boot_id():
            self.state = saved
            # Only a simulated clock, begun again, can be behind in the same boot.
            clock.wait((saved.last_known - self.now()).total_seconds())
        else:
            guess = saved.last_known + boot_gap if saved else clock.now()  # until `check`
            starts = (*saved.earlier_starts, saved.run_start) if saved else ()
            self.state = TimeState(
                boot_id=clock.boot_id(),
                booted=guess - self._uptime(),
                source="untrusted",
                last_known=guess,
                run_start=guess,
                last_trusted=saved.last_trusted if saved else None,
                earlier_starts=starts[:_MOST_BOOTS]
                if saved and saved.source == "untrusted"
                else (),
                first_start=saved.first_start if saved else guess,
            )

    @property
    def source(self) -> TimeSource:
        return self.state.source

    @property
    def trusted(self) -> bool:
        return self.state.source != "untrusted"

    @property
    def adrift(self) -> bool:
        """Untrusted for longer than it takes a trap to start up and ask."""
        state, now = self.state, self.now()
        return not self.trusted and (
            now - state.run_start > timedelta(minutes=10)
            or now - (state.last_trusted or state.first_start) > timedelta(days=1)
        )

    @property
    def knows_the_hour(self) -> bool:
        """Well enough to tell night from day."""
        return self.trusted or (self.state.last_trusted is not None and not self.adrift)

    def now(self) -> datetime:
        return self.at(self._clock.monotonic_s())

    def at(self, monotonic_s: float) -> datetime:
        return self.state.booted + timedelta(seconds=monotonic_s)

    def remember(self) -> TimeState:
        """The state to store with whatever has just been dated."""
        self.state.last_known = self.now()
        if self.trusted:
            self.state.last_trusted = self.state.last_known
        return self.state

    def check(self) -> Correction | None:
        """Take the system's time if something vouches for it."""
        voucher, system_time = self._clock.voucher(), self._clock.now()
        if voucher == "ntp":
            return self._adopt(system_time - self._uptime(), "ntp")
        if self.trusted:
            return None
        if voucher == "rtc" and system_time >= (self.state.last_trusted or _EPOCH):
            return self._adopt(system_time - self._uptime(), "rtc")
        if system_time - self.now() > _HAND_SET:
            return self._adopt(system_time - self._uptime(), "untrusted")
        return None

    def told(self, time: datetime, monotonic_s: float, source: TimeSource) -> Correction | None:
        """The server or a phone says that it was `time` when the monotonic clock read so."""
        if self._clock.voucher() == "ntp":
            return self.check()
        return self._adopt(time - timedelta(seconds=monotonic_s), source)

    def _adopt(self, booted: datetime, source: TimeSource) -> Correction | None:
        state, was_trusted = self.state, self.trusted
        shift, sure = booted - state.booted, source != "untrusted"
        correction = Correction(
            state.last_trusted, state.earlier_starts, state.run_start, shift, sure
        )
        state.source = source
        if not was_trusted or abs(shift) > _JITTER:
            state.booted = booted
            state.run_start += shift
            state.earlier_starts = tuple(correction.mended(t)[0] for t in state.earlier_starts)
        return None if was_trusted else correction

    def _uptime(self) -> timedelta:
        return timedelta(seconds=self._clock.monotonic_s())

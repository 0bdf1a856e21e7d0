"""The system's clock, and a simulated one on which a season passes in minutes."""

import ctypes
import sys
import threading
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal, Protocol

Voucher = Literal["ntp", "rtc"]

_TIME_ERROR = 5  # adjtimex: not synchronised
_EARLIEST_RTC_S = datetime(2026, 1, 1, tzinfo=UTC).timestamp()  # one that lost power reads 1970


class Clock(Protocol):
    # If not, time passes only in `wait`, so nothing may be left to another thread.
    runs_by_itself: bool

    def now(self) -> datetime:
        """What the system believes, right or not. It can step either way."""

    def monotonic_s(self) -> float:
        """Seconds since boot. It never steps."""

    def boot_id(self) -> str: ...

    def voucher(self) -> Voucher | None:
        """What stands behind `now`, if anything does."""

    def wait(self, seconds: float, alarm: threading.Event | None = None) -> None:
        """Let time pass, but no longer than until `alarm` is set."""


class SystemClock:
    runs_by_itself = True

    def __init__(self, root: Path = Path("/")) -> None:
        self._root = root

    def now(self) -> datetime:
        return datetime.now(UTC)

    def monotonic_s(self) -> float:
        return time.monotonic()

    def boot_id(self) -> str:
        try:
            return (self._root / "proc/sys/kernel/random/boot_id").read_text().strip()
        except OSError:  # not Linux: the minute of the boot tells boots apart
            return str(round((time.time() - time.monotonic()) / 60))

    def voucher(self) -> Voucher | None:
        if _kernel_is_synchronised():
            return "ntp"
        try:
            rtc_s = int((self._root / "sys/class/rtc/rtc0/since_epoch").read_text())
        except (OSError, ValueError):
            return None
        return "rtc" if rtc_s > _EARLIEST_RTC_S and abs(rtc_s - time.time()) < 5 else None

    def wait(self, seconds: float, alarm: threading.Event | None = None) -> None:
        (alarm or threading.Event()).wait(max(seconds, 0))


def _kernel_is_synchronised() -> bool:
    """True under timesyncd, chrony and ntpd alike, until the clock is set by hand."""
    if sys.platform != "linux":
        return False
    timex = ctypes.create_string_buffer(512)  # all zero, so the call changes nothing
    return ctypes.CDLL(None).adjtimex(timex) not in (-1, _TIME_ERROR)


class SimulatedClock:
    """Waiting takes no time. `error` and `vouched_by` make it a clock that has gone wrong."""

    runs_by_itself = False

    def __init__(self, start: datetime) -> None:
        self.true_time = start.astimezone(UTC)
        self.error = timedelta()
        self.vouched_by: Voucher | None = "ntp"
        self._booted = self.true_time

    def now(self) -> datetime:
        return self.true_time + self.error

    def monotonic_s(self) -> float:
        return (self.true_time - self._booted).total_seconds()

    def boot_id(self) -> str:
        return self._booted.isoformat()

    def voucher(self) -> Voucher | None:
        return self.vouched_by

    def wait(self, seconds: float, alarm: threading.Event | None = None) -> None:
        if not (alarm and alarm.is_set()):
            self.true_time += timedelta(seconds=max(seconds, 0))

    def reboot(self, off_for: timedelta = timedelta(seconds=30)) -> None:
        self.true_time += off_for
        self._booted = self.true_time

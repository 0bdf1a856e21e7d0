"""The few things that need root. On a Pi they go to deploy/pi/root_helper.py, and nowhere else."""

import socket
from datetime import datetime, timedelta
from pathlib import Path
from typing import Protocol

from trapline.device.clock import Clock
from trapline.device.hardware.errors import HardwareError

_SOCKET = Path("/run/trapline-root.sock")
_TIMEOUT_S = 60


class Host(Protocol):
    def set_wake_alarm(self, after_s: int) -> int:
        """Give the seconds until the alarm, as read back from the clock chip."""

    def halt(self) -> None: ...

    def reboot(self) -> None: ...

    def set_clock(self, time: datetime) -> None: ...

    def open_hotspot(self) -> str:
        """Give the trap's address on it."""

    def close_hotspot(self) -> None: ...

    def sticks(self) -> frozenset[str]:
        """Names the USB drives that are plugged in."""

    def mount_stick(self) -> Path: ...

    def unmount_stick(self) -> None: ...


class PiHost:
    def __init__(self, helper: Path = _SOCKET, root: Path = Path("/")) -> None:
        self._helper, self._root = helper, root

    def set_wake_alarm(self, after_s: int) -> int:
        return int(self._ask(f"wake-after {after_s}"))

    def halt(self) -> None:
        self._ask("halt")

    def reboot(self) -> None:
        self._ask("reboot")

    def set_clock(self, time: datetime) -> None:
        self._ask(f"set-clock {round(time.timestamp())}")

    def open_hotspot(self) -> str:
        return self._ask("open-hotspot")

    def close_hotspot(self) -> None:
        self._ask("close-hotspot")

    def sticks(self) -> frozenset[str]:
        return frozenset(link.name for link in (self._root / "dev/disk/by-id").glob("usb-*"))

    def mount_stick(self) -> Path:
        return Path(self._ask("mount-stick"))

    def unmount_stick(self) -> None:
        self._ask("unmount-stick")

    def _ask(self, request: str) -> str:
        try:
            with socket.socket(socket.AF_UNIX) as line:
                line.settimeout(_TIMEOUT_S)
                line.connect(str(self._helper))
                line.sendall(f"{request}\n".encode())
                with line.makefile(encoding="utf-8") as replies:
                    status, _, detail = replies.readline().strip().partition(" ")
        except OSError as error:
            raise HardwareError(f"trapline-root.socket does not answer: {error}") from error
        if status != "ok":
            raise HardwareError(f"{request.split()[0]}: {detail or 'no answer'}")
        return detail


class SimulatedHost:
    """Notes what it was asked, and leaves the computer that it runs on alone."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.wake_alarm: datetime | None = None
        self.halted = False
        self.hotspot_open = False
        self.stick: Path | None = None

    def set_wake_alarm(self, after_s: int) -> int:
        self.wake_alarm = self._clock.now() + timedelta(seconds=after_s)
        return after_s

    def halt(self) -> None:
        self.halted = True

    def reboot(self) -> None:
        self.wake_alarm, self.halted = self._clock.now(), True

    def set_clock(self, time: datetime) -> None:
        """The trap keeps its own time, so nothing depends on this."""

    def open_hotspot(self) -> str:
        self.hotspot_open = True
        return "127.0.0.1"

    def close_hotspot(self) -> None:
        self.hotspot_open = False

    def sticks(self) -> frozenset[str]:
        return frozenset([str(self.stick)] if self.stick else [])

    def mount_stick(self) -> Path:
        if self.stick is None:
            raise HardwareError("no stick is plugged in")
        return self.stick

    def unmount_stick(self) -> None:
        """A folder needs no unmounting."""

"""Stronger cures for a camera that reopening has not mended: a new process, then a reboot."""

import contextlib

from trapline.device.hardware.errors import HardwareError
from trapline.device.parts import Parts

_FAILURES_BORNE = 3
_LEAST_UPTIME_S = 6 * 3600  # so that a trap with no camera at all is still up most of the time


class Revival:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._restart_was_tried = parts.memory.camera_restarted

    @property
    def wants_restart(self) -> bool:
        """Then the watchdog goes hungry, and systemd frees whatever has hung."""
        return self._parts.photographer.failures_in_a_row >= _FAILURES_BORNE

    def reboots(self) -> bool:
        parts = self._parts
        if parts.photographer.has_worked:
            self._restart_was_tried = False
        parts.memory.camera_restarted = self.wants_restart or self._restart_was_tried
        long_up = parts.clock.monotonic_s() > _LEAST_UPTIME_S
        if not (self.wants_restart and self._restart_was_tried and long_up):
            return False
        self._restart_was_tried = False
        with contextlib.suppress(HardwareError):
            parts.board.host.reboot()
            return True
        return False

"""A person is at the trap: the hotspot and the page are up, and captures wait."""

import logging
from contextlib import ExitStack, closing
from pathlib import Path

from trapline.device.hardware.errors import HardwareError
from trapline.device.health.watchdog import Watchdog
from trapline.device.parts import Parts
from trapline.device.selftest.checks import NOT_ENROLLED
from trapline.device.selftest.finding import Finding
from trapline.device.setup.actions import Actions
from trapline.device.setup.hotspot import close_hotspot, open_hotspot
from trapline.device.setup.server import SetupServer
from trapline.device.station import Signals
from trapline.device.sync.courier import Courier
from trapline.device.updates.keeper import Keeper

PORT, _SECURE_PORT = 8080, 8443
_CERTIFICATE = Path("/etc/trapline/setup-page.pem")  # made by the installer
_IDLE_S, _LONGEST_S = 5 * 60, 30 * 60

_log = logging.getLogger(__name__)


class Visit:
    def __init__(self, parts: Parts, signals: Signals, watchdog: Watchdog) -> None:
        self._parts, self._signals, self._watchdog = parts, signals, watchdog
        self._used_s = self._began_s = parts.clock.monotonic_s()
        self._done = False

    def hold(self, keeper: Keeper, courier: Courier) -> None:
        """Until the page says "done", the button is pressed again, or the phone goes quiet."""
        board = self._parts.board
        actions = Actions(
            self._parts, keeper, courier.trap_name, _link_finding(self._parts, courier)
        )
        try:
            with ExitStack() as stack:
                stack.enter_context(board.lights.lit("status"))
                lamp = board.lights.lit("flash" if self._parts.settings.wiring.flash else "lure")
                stack.enter_context(lamp)
                stack.callback(close_hotspot, self._parts)
                server = SetupServer(actions, open_hotspot(self._parts), self._on_use)
                stack.enter_context(closing(server))
                if self._parts.settings.camera.is_real and _CERTIFICATE.exists():
                    server.listen(_SECURE_PORT, _CERTIFICATE)
                _log.info("the set-up page is at %s", server.listen(PORT))
                self._wait()
        except (HardwareError, OSError) as error:
            _log.error("the set-up page could not be opened: %s", error)
        self._signals.gestures.clear()
        self._parts.recorder.commit(always=True)

    def _wait(self) -> None:
        clock, signals = self._parts.clock, self._signals
        signals.gestures.clear()
        while not (self._done or signals.stopping or signals.gestures):
            if clock.monotonic_s() >= min(self._used_s + _IDLE_S, self._began_s + _LONGEST_S):
                return
            self._watchdog.feed()
            clock.wait(5, signals.alarm)
            signals.alarm.clear()

    def _on_use(self, done: bool) -> None:
        self._used_s = self._parts.clock.monotonic_s()
        if done:
            self._done = True
            self._signals.alarm.set()


def _link_finding(parts: Parts, courier: Courier) -> Finding:
    if parts.settings.server.credentials is None:
        return NOT_ENROLLED
    if courier.reached:
        return Finding("link", "ok", "the server answered before the hotspot opened")
    detail = "the server has not answered" if courier.is_networked else "this trap has no network"
    return Finding(
        "link", "warn", detail, "counts wait on the trap, and a USB stick can fetch them"
    )

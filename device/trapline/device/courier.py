"""Gets records to the server or onto a stick, in the background, so that no capture waits."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING

from trapline.device.background import in_background
from trapline.device.hardware.errors import HardwareError
from trapline.device.parts import Parts
from trapline.shared.settings.schedule import parse_duration
from trapline.shared.sync.credentials import Credentials

if TYPE_CHECKING:
    from trapline.device.sync.link import Link, Outcome

CALL_S = 45.0
_FIRST_RETRY_S, _LONGEST_RETRY_S = 30.0, 1200.0
_LOOPBACK_CHECK_IN = "10s"  # where calls cost nothing

_log = logging.getLogger(__name__)


class Courier:
    def __init__(
        self, parts: Parts, credentials: Credentials | None, alarm: threading.Event
    ) -> None:
        """`alarm` is set when an errand ends."""
        self._parts, self._credentials, self._alarm = parts, credentials, alarm
        self._link: Link | None = None
        self._errand: Future[Outcome | None] | None = None
        self._sticks: frozenset[str] = frozenset()
        self._commits_sent = -1
        self._not_before_s = self._called_s = 0.0
        self._retry_s = _FIRST_RETRY_S
        self.reached = False  # by the latest errand; a stick never reaches the server

    @property
    def trap_name(self) -> str:
        return self._credentials.trap if self._credentials else "this trap"

    @property
    def is_networked(self) -> bool:
        return self._credentials is not None and self._credentials.host is not None

    @property
    def is_busy(self) -> bool:
        return self._errand is not None

    def has_errand(self) -> bool:
        return not self.is_busy and (self._sticks_changed() or self._call_is_due())

    def send(self, *, now: bool = False) -> None:
        """Start an errand if one is due or, given `now`, if one is possible."""
        if self.is_busy:
            return
        if self._sticks_changed():
            known, self._sticks = self._sticks, self._parts.board.host.sticks()
            if self._sticks - known:
                self._parts.board.lights.switch("status", True)  # until the stick may be pulled
                self._start(self._copy_to_stick)
        elif self._call_is_due() or (now and self.is_networked):
            self._commits_sent = self._parts.recorder.commits
            self._start(self._call)

    def collect(self, wait_s: float = 0) -> "Outcome | None":
        """The outcome of a call to the server, if one has ended."""
        if self._errand is None:
            return None
        try:
            outcome = self._errand.result(wait_s)
        except TimeoutError:
            return None
        self._errand = None
        self.reached = outcome is not None and outcome.reached
        if outcome is None:
            self._parts.board.lights.switch("status", False)
            return None
        self._called_s = self._parts.clock.monotonic_s()
        if not outcome.drained:
            self._commits_sent = -1
        if outcome.problem:
            _log.warning("%s", outcome.problem)
            self._not_before_s = self._called_s + self._retry_s
        self._retry_s = (
            min(2 * self._retry_s, _LONGEST_RETRY_S) if outcome.problem else _FIRST_RETRY_S
        )
        return outcome

    def told_at_s(self, outcome: "Outcome") -> float:
        """When the server's time held, by the trap's monotonic clock."""
        clock = self._parts.clock
        age_s = time.monotonic() - outcome.server_time_at if clock.runs_by_itself else 0
        return clock.monotonic_s() - age_s

    def close(self) -> None:
        if self._link is not None and not self.is_busy:
            self._link.close()

    def _sticks_changed(self) -> bool:
        return self._credentials is not None and self._parts.board.host.sticks() != self._sticks

    def _call_is_due(self) -> bool:
        parts = self._parts
        if self._credentials is None or self._credentials.host is None:
            return False
        if parts.clock.monotonic_s() < self._not_before_s:
            return False
        if self._commits_sent != parts.recorder.commits:
            return True
        local = self._credentials.host == "127.0.0.1" and parts.clock.runs_by_itself
        every = parts.settings.server.check_in_every or (_LOOPBACK_CHECK_IN if local else None)
        idle_s = parts.clock.monotonic_s() - self._called_s
        return every is not None and idle_s >= parse_duration(every).total_seconds()

    def _start(self, errand: "Callable[[], Outcome | None]") -> None:
        self._errand = in_background(errand)
        self._errand.add_done_callback(lambda _: self._alarm.set())
        if not self._parts.clock.runs_by_itself:
            self._errand.exception()  # simulated time stands still meanwhile

    def _call(self) -> "Outcome":
        from trapline.device.sync.link import Link, Outcome  # MQTT and TLS are slow to import

        parts = self._parts
        assert self._credentials is not None
        if self._link is None:
            server = parts.settings.server
            self._link = Link(parts.store, self._credentials, server, parts.timekeeper.now)
        try:
            return self._link.sync_once(CALL_S)
        except Exception as error:  # whatever becomes of the link, captures go on
            _log.exception("the call to the server failed")
            self._link = None
            return Outcome(problem=repr(error))

    def _copy_to_stick(self) -> None:
        from trapline.device.sync.stick import sync_stick

        host = self._parts.board.host
        assert self._credentials is not None
        try:
            stick = host.mount_stick()
            try:
                if not sync_stick(self._parts.store, self._credentials, stick):
                    _log.warning("this stick was not prepared by `trapline collect`")
            finally:
                host.unmount_stick()
        except (HardwareError, OSError) as error:
            _log.warning("the stick could not be used: %s", error)

"""Gets records to the server or onto a stick, in the background, so that no capture waits."""

import contextlib
import logging
import random
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING

import msgspec

from trapline.device.background import in_background
from trapline.device.hardware.errors import HardwareError
from trapline.device.parts import Parts
from trapline.device.timing.timesetting import take_servers_time
from trapline.shared.settings.schedule import parse_duration
from trapline.shared.sync.credentials import Credentials

if TYPE_CHECKING:
    from trapline.device.sync.link import Link, Outcome

CALL_S = 45.0
_FIRST_RETRY_S, _LONGEST_RETRY_S = 30.0, 1200.0
_LOOPBACK_CHECK_IN = "10s"  # where calls cost nothing
_NETWORK_UP_IN_S = 60.0  # the capture comes first, and does not wait for Wi-Fi
_KNOCK_EVERY_S = 2.0
_PATIENT_CALLS = 6  # out of range, only one wake in this many spends its battery on waiting
_KEY = "calls-1"

_log = logging.getLogger(__name__)


class _Calls(msgspec.Struct):
    reached: bool = False  # by the latest errand; a stick never reaches the server
    unanswered: int = 0  # in a row


class Courier:
    def __init__(
        self,
        parts: Parts,
        credentials: Credentials | None,
        alarm: threading.Event,
        radio_started_s: float,
    ) -> None:
        """`alarm` is set when an errand ends."""
        self._parts, self._credentials, self._alarm = parts, credentials, alarm
        self._network_due_s = radio_started_s + _NETWORK_UP_IN_S
        self._link: Link | None = None
        self._errand: Future[Outcome | None] | None = None
        self._sticks: frozenset[str] = frozenset()
        self._commits_sent = -1
        self._not_before_s = self._called_s = 0.0
        self._retry_s = _FIRST_RETRY_S
        self._calls = msgspec.json.decode(parts.store.state(_KEY) or b"{}", type=_Calls)

    @property
    def reached(self) -> bool:
        return self._calls.reached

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

    def send(self, seconds: float = CALL_S, *, now: bool = False) -> None:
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
            self._start(lambda: self._call_patiently(seconds))

    def collect(self, wait_s: float = 0) -> "Outcome | None":
        """The outcome of a call to the server, if one has ended."""
        if self._errand is None:
            return None
        try:
            outcome = self._errand.result(wait_s)
        except TimeoutError:
            return None
        self._errand = None
        self._note(outcome)
        if outcome is None:
            self._parts.board.lights.switch("status", False)
            return None
        self._called_s = self._parts.clock.monotonic_s()
        if not outcome.drained:
            self._commits_sent = -1
        if outcome.problem:
            _log.warning("%s", outcome.problem)
            # A fleet captures in the same minute, and must not come back in the same second.
            self._not_before_s = self._called_s + self._retry_s * random.uniform(0.5, 1)
        self._retry_s = (
            min(2 * self._retry_s, _LONGEST_RETRY_S) if outcome.problem else _FIRST_RETRY_S
        )
        return outcome

    def take_time(self, outcome: "Outcome") -> None:
        assert self._credentials is not None
        take_servers_time(self._parts, self._credentials, outcome)

    def close(self) -> None:
        if self._link is not None and not self.is_busy:
            self._link.close()

    def _note(self, outcome: "Outcome | None") -> None:
        calls = self._calls
        before = msgspec.json.encode(calls)
        calls.reached = outcome is not None and outcome.reached
        if outcome is not None and self._parts.settings.power.between_captures != "awake":
            calls.unanswered = 0 if outcome.reached else calls.unanswered + 1
        if (after := msgspec.json.encode(calls)) != before:
            with contextlib.suppress(OSError):  # the recorder reports a failing disk
                self._parts.store.commit(state={_KEY: after})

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

    def _call_patiently(self, seconds: float) -> "Outcome":
        clock, unanswered = self._parts.clock, self._calls.unanswered
        patient = unanswered < _PATIENT_CALLS or unanswered % _PATIENT_CALLS == 0
        end_s = clock.monotonic_s() + seconds
        while True:
            outcome = self._call(end_s - clock.monotonic_s())
            next_s = clock.monotonic_s() + _KNOCK_EVERY_S
            if outcome.reached or not patient or next_s >= min(end_s, self._network_due_s):
                return outcome
            clock.wait(_KNOCK_EVERY_S)

    def _call(self, seconds: float) -> "Outcome":
        from trapline.device.sync.link import Link, Outcome  # MQTT and TLS are slow to import

        parts = self._parts
        assert self._credentials is not None
        if self._link is None:
            server = parts.settings.server
            self._link = Link(parts.store, self._credentials, server, parts.timekeeper.now)
        try:
            return self._link.sync_once(seconds)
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

"""The trap's loop: keep the time, capture what is due, report, sync, obey, then nap or halt."""

import contextlib
import math
import time
from collections import deque
from datetime import datetime, timedelta
from threading import Event
from typing import TYPE_CHECKING, Literal

from trapline.device.capture.routine import routine_for
from trapline.device.hardware.button import Gesture
from trapline.device.health.reporter import HEARTBEAT, Reporter
from trapline.device.health.revival import Revival
from trapline.device.health.watchdog import Watchdog
from trapline.device.parts import Parts
from trapline.device.power import Power, Sleep
from trapline.device.sync.courier import CALL_S, Courier
from trapline.device.timing.timesetting import follow_system_clock
from trapline.device.updates.orders import Change, Orders, new_card
from trapline.shared.errors import UserError
from trapline.shared.health import GapReason

if TYPE_CHECKING:
    from trapline.device.timing.timetable import Timetable

Ending = Change | Literal["stopped", "halted", "setup"]

_NAP_S = 10.0  # the longest that the watchdog, the clock and the USB port go unwatched


class Signals:
    """What other threads have to tell the station."""

    def __init__(self) -> None:
        self.alarm = Event()  # ends a nap
        self.stopping = False
        self.gestures: deque[Gesture] = deque(maxlen=8)

    def stop(self) -> None:
        self.stopping = True
        self.alarm.set()

    def button(self, gesture: Gesture) -> None:
        self.gestures.append(gesture)
        self.alarm.set()


class Station:
    def __init__(
        self,
        parts: Parts,
        courier: Courier,
        orders: Orders,
        signals: Signals,
        watchdog: Watchdog,
        *,
        once: bool,
        capture_now: bool,
    ) -> None:
        self._parts, self._courier, self._orders = parts, courier, orders
        self._signals, self._watchdog, self._once = signals, watchdog, once
        self._routine = routine_for(parts, capture_now=capture_now)
        self._reporter, self._power = Reporter(parts), Power(parts)
        self._revival = Revival(parts)
        self._follows_schedule = parts.settings.camera.folder is None
        self._timetable: Timetable | None = None
        self._booted = parts.timekeeper.state.booted
        self._was_full = False

    def run(self, excuse: GapReason, until: datetime | None) -> Ending:
        """`excuse` is why any captures were missed before this start."""
        try:
            ending: Ending | None = self._orders.test_trial()
            while ending is None:
                ending, excuse = self._turn(excuse, until), "busy"
            return ending
        finally:
            self._routine.pause()
            self._parts.recorder.commit()

    def _turn(self, excuse: GapReason, until: datetime | None) -> Ending | None:
        parts, signals = self._parts, self._signals
        signals.alarm.clear()
        self._feed_watchdog()
        if signals.stopping:
            return "stopped"
        if self._routine.exhausted or (until and parts.timekeeper.now() >= until):
            return self._drain() or "stopped"
        self._account(excuse)
        if parts.memory.battery_empty:
            self._mind_health()  # the sun may have charged it
        again_s = self._work()
        self._mind_health()
        if self._revival.reboots():
            return "halted"
        try:
            if ending := self._hear_button() or self._mind_server():
                return ending
        except OSError as error:  # orders are answered on the disk, which may be full
            parts.faults.note("disk", f"an order could not be answered: {error}", part="orders")
        has_work = again_s is not None or (
            self._lure_is_wanted() and bool(parts.settings.wiring.lure)
        )
        if sleep := self._power.plan(has_work=has_work):
            return self._halt(sleep)
        parts.recorder.commit(always=self._report_if_due())
        if self._once:
            return self._drain() or "stopped"
        self._courier.send()
        self._nap(again_s, until)
        return None

    def _account(self, excuse: GapReason) -> None:
        parts, timekeeper = self._parts, self._parts.timekeeper
        if not timekeeper.trusted and parts.clock.voucher():
            self._routine.pause()  # so that a film's minute under way is re-dated with the rest
        follow_system_clock(parts)
        if timekeeper.state.booted != self._booted:
            self._booted, excuse = timekeeper.state.booted, "clock"
        if parts.recorder.is_full:
            self._was_full = True
        elif timekeeper.trusted and self._follows_schedule:
            reason = "disk" if self._was_full else "battery" if self._power.is_saving else excuse
            parts.recorder.report(parts.ledger.settle(timekeeper.now(), reason))
            self._was_full = False

    def _work(self) -> float | None:
        parts = self._parts
        if parts.memory.battery_empty or parts.recorder.is_full:
            self._routine.pause()
            parts.board.lights.all_off()
            return None
        parts.board.lights.switch("lure", self._lure_is_wanted())
        return self._routine.work()

    def _lure_is_wanted(self) -> bool:
        parts, now = self._parts, self._parts.timekeeper.now()
        soon = now + parts.warm_up + timedelta.resolution
        return next(parts.ledger.schedule.periods(now, soon), None) is not None

    def _mind_health(self) -> None:
        if self._reporter.is_due() or self._parts.memory.battery_empty:
            self._power.weigh_battery(self._reporter.read().values.get("battery_v"))

    def _report_if_due(self) -> bool:
        due = self._reporter.is_due() and not self._parts.recorder.is_full
        if due:
            self._reporter.report()
        return due

    def _hear_button(self) -> Ending | None:
        while self._signals.gestures:
            if self._signals.gestures.popleft() == "press":
                return "setup"
            with contextlib.suppress(UserError), self._parts.board.lights.lit("status"):
                new_card(self._parts)
                self._parts.clock.wait(2)  # the light says that it was heard
        return None

    def _mind_server(self, wait_s: float = 0) -> Change | None:
        parts, courier = self._parts, self._courier
        if outcome := courier.collect(wait_s):
            if outcome.server_time is not None:
                if not parts.timekeeper.trusted:
                    self._routine.pause()
                courier.take_time(outcome)
            if change := self._orders.judge_call(outcome.reached):
                return change
        if courier.is_busy:
            return None
        change = self._orders.obey(self._routine, came_by_network=courier.reached)
        parts.faults.note("disk", None, part="orders")
        return change

    def _finish_errand(self) -> Change | None:
        change = None
        while self._courier.is_busy and not (change or self._signals.stopping):
            self._feed_watchdog()
            change = self._mind_server(_NAP_S)
        return change

    def _drain(self, limit_s: float = math.inf) -> Change | None:
        """Sync until nothing is left, the server fails, or the time is up."""
        deadline = time.monotonic() + limit_s  # the link's own clock, which is never simulated
        self._routine.pause()
        self._parts.recorder.commit()
        change, first = self._finish_errand(), True
        while (
            not (change or self._signals.stopping) and (left_s := deadline - time.monotonic()) > 0
        ):
            self._courier.send(min(CALL_S, left_s), now=first)
            if not self._courier.is_busy:
                break
            change, first = self._finish_errand(), False
        return change

    def _halt(self, sleep: Sleep) -> Ending | None:
        parts = self._parts
        self._reporter.report("asleep" if sleep.until else "stopped", sleep.until)
        parts.memory.asleep_until = sleep.until
        if change := self._drain(self._power.time_to_sync(sleep).total_seconds()):
            return change
        moved = abs(parts.timekeeper.state.booted - self._booted) > timedelta(minutes=1)
        if (
            self._signals.stopping
            or self._signals.gestures
            or self._power.must_replan(sleep, moved)
        ):
            parts.memory.asleep_until = None
            return None
        return "halted" if self._power.switch_off(sleep) else None

    def _nap(self, again_s: float | None, until: datetime | None) -> None:
        parts, now = self._parts, self._parts.timekeeper.now()
        if again_s == 0 or self._routine.exhausted:
            return
        wake = min(self._next_work(now), until or datetime.max.replace(tzinfo=now.tzinfo))
        if again_s is not None:
            wake = min(wake, now + timedelta(seconds=again_s))
        voucher, alarm = parts.clock.voucher(), self._signals.alarm
        while (left := wake - parts.timekeeper.now()) > timedelta() and not alarm.is_set():
            parts.clock.wait(min(left.total_seconds(), _NAP_S), alarm)
            self._feed_watchdog()
            if parts.clock.voucher() != voucher or self._courier.has_errand():
                return

    def _next_work(self, now: datetime) -> datetime:
        if self._timetable is None:
            # A trap that wakes for one capture never pays for this import.
            from trapline.device.timing.timetable import Timetable

            self._timetable = Timetable(self._parts.ledger, self._parts.warm_up, HEARTBEAT)
        return self._timetable.next_work(now)

    def _feed_watchdog(self) -> None:
        if not self._revival.wants_restart:
            self._watchdog.feed()

"""Spends the battery: thins the captures when it is low, and decides when the trap may halt."""

import os
from dataclasses import dataclass
from datetime import datetime, timedelta

from trapline.device.hardware.errors import HardwareError
from trapline.device.parts import Parts
from trapline.shared.settings.schedule import parse_duration

_RECOVERED = 1.03  # times the limit; a battery at rest reads a little higher
_SHORTEST_SLEEP = timedelta(minutes=3)  # a shorter one costs more in booting than it saves
_LONGEST_SLEEP = timedelta(days=1)  # so that the server hears from the trap
_RECHARGE = timedelta(hours=6)
_TIME_TO_HALT = timedelta(minutes=1)  # an alarm that rings during shutdown wakes nothing
_FOR_THE_BUTTON = timedelta(minutes=2)
_RETRY_HALT = timedelta(minutes=20)
_ALARM_TOLERANCE_S = 2


@dataclass(frozen=True)
class Sleep:
    until: datetime | None  # None if nothing will wake the trap


class Power:
    def __init__(self, parts: Parts) -> None:
        self._parts, self._settings = parts, parts.settings.power
        # By the monotonic clock, so that a correction cannot keep the trap awake for hours.
        self._awake_until_s = 0.0
        now, planned = parts.timekeeper.now(), parts.memory.asleep_until
        parts.memory.asleep_until = None
        if self._settings.between_captures == "halt" and planned and now < planned - _TIME_TO_HALT:
            self._stay_awake(_FOR_THE_BUTTON)  # a person has switched it on

    @property
    def is_saving(self) -> bool:
        return self._parts.ledger.state.stretch > 1

    def weigh_battery(self, volts: float | None) -> None:
        if volts is None:
            return
        parts, settings = self._parts, self._settings
        if _is_below(volts, settings.empty_battery_v, parts.memory.battery_empty):
            # A flash or a lure makes a sound battery sag, so look again with no load.
            parts.board.lights.all_off()
            parts.clock.wait(5)
            volts = parts.board.sensors.read().values.get("battery_v", volts)
        empty = _is_below(volts, settings.empty_battery_v, parts.memory.battery_empty)
        low = _is_below(volts, settings.low_battery_v, parts.ledger.state.stretch > 1)
        parts.memory.battery_empty = empty
        parts.ledger.state.stretch = settings.low_battery_stretch if low or empty else 1
        detail = "is empty: the trap halts" if empty else "is low: captures are thinned"
        parts.faults.note("battery", f"at {volts:.2f} V it {detail}" if empty or low else None)

    def plan(self, *, has_work: bool) -> Sleep | None:
        """The sleep that may begin now, with its alarm set and checked."""
        parts, now = self._parts, self._parts.timekeeper.now()
        if parts.clock.monotonic_s() < self._awake_until_s:
            return None
        if self._settings.between_captures == "timer":
            return Sleep(now + parts.ledger.schedule.every)
        if parts.memory.battery_empty:  # the sun may yet recharge it
            return Sleep(now + _RECHARGE if self._set_alarm(now + _RECHARGE) is None else None)
        if self._settings.between_captures == "awake" or has_work:
            return None
        capture = parts.ledger.next_capture(now)
        wake = min(
            capture - parts.warm_up if capture else now + _LONGEST_SLEEP, now + _LONGEST_SLEEP
        )
        if wake - now < _SHORTEST_SLEEP:
            return None
        problem = self._set_alarm(wake)
        self._note(problem)
        return None if problem else Sleep(wake)

    def time_to_sync(self, sleep: Sleep) -> timedelta:
        allowed = parse_duration(self._settings.sync_for)
        if sleep.until is None or self._settings.between_captures == "timer":
            return allowed
        return min(allowed, sleep.until - self._parts.timekeeper.now() - 2 * _TIME_TO_HALT)

    def must_replan(self, sleep: Sleep, clock_moved: bool) -> bool:
        """Whether the alarm has become wrong, or too near, while the trap was syncing."""
        if sleep.until is None or self._settings.between_captures == "timer":
            return False
        return clock_moved or sleep.until - self._parts.timekeeper.now() < _TIME_TO_HALT

    def switch_off(self, sleep: Sleep) -> bool:
        """False, with a fault raised, if the trap is still running and must carry on."""
        parts, pin = self._parts, self._parts.settings.wiring.power_off
        parts.board.lights.all_off()
        try:
            if self._settings.between_captures == "timer" and pin is not None:
                self._signal_timer(pin)
            # NTP or the server may just have set the clock chip, leaving its alarm in the past.
            elif sleep.until and (problem := self._set_alarm(sleep.until)):
                raise HardwareError(problem)
            parts.board.host.halt()
        except HardwareError as error:
            self._note(str(error))
            parts.memory.asleep_until = None
            return False
        return True

    def _signal_timer(self, pin: int) -> None:
        parts = self._parts
        active_high = pin not in parts.settings.wiring.active_low
        parts.board.pins.drive(pin, not active_high)
        if parts.settings.camera.is_real:
            os.sync()
        parts.board.pins.drive(pin, active_high)  # the timer acts on the edge
        if parts.settings.camera.is_real:
            # To halt with no timer to cycle the power would end the season.
            parts.clock.wait(5)
            raise HardwareError(f"the timer board ignored pin {pin}")

    def _set_alarm(self, wake: datetime) -> str | None:
        """What went wrong, if anything did."""
        # Relative, so that it rings on time even if the clock chip is wrong.
        after_s = round((wake - self._parts.timekeeper.now()).total_seconds())
        try:
            read_back_s = self._parts.board.host.set_wake_alarm(after_s)
        except HardwareError as error:
            return str(error)
        if abs(read_back_s - after_s) > _ALARM_TOLERANCE_S:
            return f"the wake alarm reads {read_back_s} s instead of {after_s} s"
        return None

    def _note(self, problem: str | None) -> None:
        self._parts.faults.note("power", problem and f"the trap stays awake: {problem}")
        if problem:
            self._stay_awake(_RETRY_HALT)

    def _stay_awake(self, span: timedelta) -> None:
        self._awake_until_s = self._parts.clock.monotonic_s() + span.total_seconds()


def _is_below(volts: float, limit: float | None, was_below: bool) -> bool:
    return limit is not None and volts < limit * (_RECOVERED if was_below else 1)

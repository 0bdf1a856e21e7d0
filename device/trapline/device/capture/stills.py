"""Sticky cards and moth screens: a still at each scheduled time and, for moths, on motion."""

from datetime import datetime, timedelta

from trapline.device.capture.motion import MotionWatch
from trapline.device.parts import Parts
from trapline.shared.frames import Frame
from trapline.shared.settings.schedule import parse_duration

_GLIMPSE_EVERY_S = 1.0
_MOST_CRASHES = 2
_NIGHT_IS_OVER = timedelta(hours=2)  # with no capture for this long, the moths will have gone


class Stills:
    exhausted = False

    def __init__(self, parts: Parts, *, woken_for_it: bool) -> None:
        """`woken_for_it`: something else keeps the interval, and has started us to capture."""
        self._parts, self._woken_for_it = parts, woken_for_it
        self._motion = MotionWatch(parts.settings.counting.region)
        self._motion_gap_s = parse_duration(parts.settings.schedule.motion_gap).total_seconds()
        self._quiet_until_s = 0.0
        self._night_is_open = parts.settings.mode == "moth" and parts.recorder.is_unfinished

    def work(self) -> float | None:
        parts, now = self._parts, self._parts.timekeeper.now()
        in_period = parts.ledger.schedule.period_at(now) is not None
        watching = in_period and parts.settings.watches_motion and parts.ledger.state.stretch == 1
        if self._is_due(now, in_period):
            keeps_crashing = self._keeps_crashing()
            parts.ledger.taken(now, trusted=parts.timekeeper.trusted)
            parts.memory.captured_in_boot = parts.clock.boot_id()
            self._capture(keep_frame=True, watching=watching, given_up=keeps_crashing)
        elif watching and self._sees_motion():
            self._capture(keep_frame=False, watching=True)  # there are too many to keep
        if watching:
            return max(_GLIMPSE_EVERY_S, self._quiet_until_s - parts.clock.monotonic_s())
        self.pause()
        if not in_period:
            self._end_night(now)
        return None

    def test_shot(self) -> None:
        self._capture(keep_frame=True, watching=False, test=True)

    def pause(self) -> None:
        self._parts.board.camera.close()
        self._motion.forget()

    def _is_due(self, now: datetime, in_period: bool) -> bool:
        ledger, woken_for_it, self._woken_for_it = self._parts.ledger, self._woken_for_it, False
        if not woken_for_it:
            return ledger.is_due(now)
        # A timer is never exact, and with no clock every wake may be the one that matters.
        early = now - ledger.schedule.every / 2
        thinned = ledger.state.stretch > 1 and ledger.earliest(early) > early
        return (in_period or not self._parts.timekeeper.knows_the_hour) and not thinned

    def _keeps_crashing(self) -> bool:
        """Too little memory, or a flash that browns out the Pi, would end every start here.

        Such a trap would never halt, nor tell anyone, nor hear of the settings that would cure it.
        """
        parts, crashes = self._parts, self._parts.memory.captures_begun
        if parts.settings.camera.is_real:
            parts.memory.captures_begun += 1
            parts.recorder.commit(always=True)
        mend = "check the supply, or lower camera.size"
        problem = f"the trap crashed {crashes} times while capturing: {mend}"
        parts.faults.note("camera", problem if crashes >= _MOST_CRASHES else None, part="crashes")
        return crashes >= _MOST_CRASHES

    def _sees_motion(self) -> bool:
        if self._parts.clock.monotonic_s() < self._quiet_until_s:
            return False
        glimpse = self._parts.photographer.glimpse()
        if glimpse is None:
            self._quiet_until_s = self._parts.clock.monotonic_s() + 60
        return glimpse is not None and self._motion.sees_change(glimpse)

    def _capture(
        self, *, keep_frame: bool, watching: bool, test: bool = False, given_up: bool = False
    ) -> None:
        parts = self._parts
        shot = None if given_up else parts.photographer.take()
        if watching and shot is not None:
            self._motion.forget()
            if (glimpse := parts.photographer.glimpse()) is not None:
                self._motion.sees_change(glimpse)
            self._quiet_until_s = shot.monotonic_s + self._motion_gap_s
        elif not watching:
            self.pause()  # the camera's buffers are freed before the detector needs the memory
        time = parts.timekeeper.at(shot.monotonic_s) if shot else parts.timekeeper.now()
        frame = Frame(time, shot.picture if shot else None, parts.timekeeper.source, test=test)
        parts.recorder.count(frame, keep_frame=keep_frame)
        parts.memory.captures_begun = 0
        parts.recorder.commit()
        self._night_is_open |= parts.settings.mode == "moth" and not test

    def _end_night(self, now: datetime) -> None:
        if self._night_is_open and self._parts.timekeeper.knows_the_hour:
            self._night_is_open = False
            following = self._parts.ledger.schedule.next_capture(now)
            if following is None or following - now > _NIGHT_IS_OVER:
                self._parts.recorder.finish()

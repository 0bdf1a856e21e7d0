"""The duct: a steady five frames a second for as long as the schedule's period lasts."""

import threading

from trapline.device.capture.pump import Filmed, Pump, Steady
from trapline.device.hardware.camera import Shot
from trapline.device.hardware.errors import HardwareError
from trapline.device.parts import Parts
from trapline.shared.errors import UserError
from trapline.shared.frames import Frame

_COMMIT_EVERY_S = 5.0  # often enough for the live page
_REST_AFTER_FAULT_S = 5.0
_STALLED_S = 120.0


class Film:
    exhausted = False

    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._film: Steady | None = None
        self._pump: Pump | None = None
        self._pausing = threading.Event()
        self._last_counted_s = 0.0

    def work(self) -> float | None:
        parts, now = self._parts, self._parts.timekeeper.now()
        period = parts.ledger.schedule.period_at(now)
        if period is None:
            self.pause()
            if parts.recorder.is_unfinished:  # the last start ended with the period
                parts.recorder.finish()
            return None
        film = self._film or self._start()
        parts.ledger.taken(now, trusted=parts.timekeeper.trusted)
        if self._pump is None:  # on a simulated clock, where time passes only by filming
            stop_s = parts.clock.monotonic_s() + _COMMIT_EVERY_S - 0.1
            while parts.clock.monotonic_s() < stop_s:
                self._count(film.next())
        else:
            self._pump.check()
            if parts.clock.monotonic_s() - self._last_counted_s > _STALLED_S:
                raise RuntimeError("the duct's frames are no longer being counted")
        parts.recorder.commit()
        return _COMMIT_EVERY_S if self._pump else 0

    def test_shot(self) -> None:
        raise UserError("a duct films all the time; its next minute brings a picture")

    def pause(self) -> None:
        if self._film is None:
            return
        self._pausing.set()
        pump, self._film, self._pump = self._pump, None, None
        if pump is not None:
            pump.stop()
        self._parts.board.lights.switch("flash", False)
        self._parts.board.camera.close()
        self._parts.recorder.finish()

    def _start(self) -> Steady:
        parts = self._parts
        self._pausing.clear()
        parts.board.lights.switch("flash", True)
        if parts.settings.camera.is_real:
            parts.photographer.take()  # settles the exposure and the focus
        self._film = Steady(self._capture, parts.clock)
        self._last_counted_s = parts.clock.monotonic_s()
        if parts.clock.runs_by_itself:
            self._pump = Pump(self._film, self._count)
        return self._film

    def _capture(self) -> Shot | None:
        parts = self._parts
        try:
            if parts.photographer.failures_in_a_row:  # it has been reopened, and lost its lock
                parts.board.camera.lock(parts.photographer.lock)
            shot = parts.board.camera.capture()
        except HardwareError as error:
            parts.photographer.note(str(error))
            parts.clock.wait(_REST_AFTER_FAULT_S, self._pausing)
            return None
        parts.photographer.note(None)
        return shot

    def _count(self, filmed: Filmed) -> None:
        timekeeper = self._parts.timekeeper
        frame = Frame(
            timekeeper.at(filmed.monotonic_s),
            filmed.shot.picture if filmed.shot else None,
            timekeeper.source,
            dropped_before=filmed.dropped_before,
        )
        self._parts.recorder.count(frame, keep_frame=False)
        self._last_counted_s = self._parts.clock.monotonic_s()

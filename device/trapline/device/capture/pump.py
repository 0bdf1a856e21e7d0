"""Takes five frames a second from the camera, whatever the rest of the trap is waiting for."""

import queue
import threading
from collections.abc import Callable
from dataclasses import dataclass

from trapline.device.background import in_background
from trapline.device.clock import Clock
from trapline.device.hardware.camera import FILM_PERIOD_S, Shot

_QUEUED_FRAMES = 5  # a second of them, at 6 MB each
_TOO_SOON = 0.75  # of a period; some webcams will not slow down to 5 fps


@dataclass(frozen=True)
class Filmed:
    shot: Shot | None  # None where the camera failed
    monotonic_s: float
    dropped_before: int


class Steady:
    """Thins a stream to the film's rate, and works out from timestamps what is missing from it."""

    def __init__(self, capture: Callable[[], Shot | None], clock: Clock) -> None:
        self._capture, self._clock = capture, clock
        self._due_s: float | None = None

    def next(self) -> Filmed:
        while True:
            shot = self._capture()
            instant_s = shot.monotonic_s if shot else self._clock.monotonic_s()
            due_s = instant_s if self._due_s is None else self._due_s
            late = (instant_s - due_s) / FILM_PERIOD_S
            if shot is None or late > _TOO_SOON - 1:
                dropped = max(0, int(late + 1 - _TOO_SOON))
                self._due_s = due_s + (dropped + 1) * FILM_PERIOD_S
                return Filmed(shot, instant_s, dropped)


class Pump:
    """One thread for the camera and one for counting. When counting lags, frames are dropped."""

    def __init__(self, film: Steady, count: Callable[[Filmed], None]) -> None:
        self._film, self._count = film, count
        self._frames: queue.Queue[Filmed | None] = queue.Queue()
        self._stopping = threading.Event()
        self._threads = [in_background(self._fill), in_background(self._drain)]

    def check(self) -> None:
        """Raise whatever has ended either thread."""
        for thread in self._threads:
            if thread.done():
                thread.result()

    def stop(self) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.result()

    def _fill(self) -> None:
        dropped = 0
        try:
            while not self._stopping.is_set():
                filmed = self._film.next()
                dropped += filmed.dropped_before
                if self._frames.qsize() >= _QUEUED_FRAMES:
                    dropped += 1
                else:
                    self._frames.put(Filmed(filmed.shot, filmed.monotonic_s, dropped))
                    dropped = 0
        finally:
            self._frames.put(None)

    def _drain(self) -> None:
        while (filmed := self._frames.get()) is not None:
            self._count(filmed)

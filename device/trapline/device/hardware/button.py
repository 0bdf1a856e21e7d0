"""The trap's one button: a press opens the set-up page, and a hold says "new card"."""

from collections.abc import Callable
from typing import Literal

from trapline.device.clock import Clock
from trapline.device.hardware.pins import Pins

Gesture = Literal["press", "hold"]
HOLD_S = 3.0


class Button:
    def __init__(
        self, pins: Pins, pin: int, active_low: bool, clock: Clock, on: Callable[[Gesture], None]
    ) -> None:
        self._pins, self._pin, self._active_low = pins, pin, active_low
        self._clock, self._on = clock, on
        self._down_since_s: float | None = None
        pins.watch(pin, pull_up=active_low, changed=self._changed)

    def is_down(self) -> bool:
        return self._pins.is_high(self._pin) != self._active_low

    def close(self) -> None:
        self._pins.unwatch(self._pin)

    def _changed(self) -> None:
        if self.is_down():
            self._down_since_s = self._clock.monotonic_s()
        elif self._down_since_s is not None:
            held_s, self._down_since_s = self._clock.monotonic_s() - self._down_since_s, None
            self._on("hold" if held_s >= HOLD_S else "press")

"""The flash, the lure and the status light."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from trapline.device.hardware.errors import HardwareError
from trapline.device.hardware.pins import Pins
from trapline.shared.settings.hardware import WiringSettings

LightName = Literal["flash", "lure", "status"]
LIGHT_NAMES: tuple[LightName, ...] = ("flash", "lure", "status")


class Lights:
    """A pin that fails shows in `fault`. It stops neither the other lights nor a capture."""

    def __init__(self, pins: Pins, wiring: WiringSettings) -> None:
        self._pins, self._wiring = pins, wiring
        self._on: set[LightName] = set()
        self._failures: dict[int, str] = {}

    @property
    def fault(self) -> str | None:
        return next(iter(self._failures.values()), None)

    def switch(self, name: LightName, on: bool) -> None:
        self._on = self._on | {name} if on else self._on - {name}
        for pin in getattr(self._wiring, name):
            try:
                self._pins.drive(pin, on != (pin in self._wiring.active_low))
                self._failures.pop(pin, None)
            except HardwareError as error:
                self._failures[pin] = str(error)

    @contextmanager
    def lit(self, name: LightName) -> Iterator[None]:
        was_on = name in self._on
        try:
            self.switch(name, True)
            yield
        finally:
            self.switch(name, was_on)

    def all_off(self) -> None:
        for name in LIGHT_NAMES:
            self.switch(name, False)

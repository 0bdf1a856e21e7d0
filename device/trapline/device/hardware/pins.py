"""The header's pins, by BCM number."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol

from trapline.device.hardware.errors import HardwareError

_BOUNCE_MS = 30


class Pins(Protocol):
    def drive(self, pin: int, high: bool) -> None: ...

    def is_high(self, pin: int) -> bool: ...

    def watch(self, pin: int, *, pull_up: bool, changed: Callable[[], None]) -> None:
        """Make `pin` an input. `changed` is called, from another thread, at each edge."""

    def unwatch(self, pin: int) -> None: ...


class GpioPins:
    """Through the RPi.GPIO interface, which Raspberry Pi OS supplies with rpi-lgpio.

    Outputs are never cleaned up: that would leave them floating, and a lamp free to come on.
    """

    def __init__(self) -> None:
        self._outputs: set[int] = set()

    def drive(self, pin: int, high: bool) -> None:
        with _gpio(pin) as gpio:
            if pin in self._outputs:
                gpio.output(pin, high)
            else:
                gpio.setup(pin, gpio.OUT, initial=high)
                self._outputs.add(pin)

    def is_high(self, pin: int) -> bool:
        with _gpio(pin) as gpio:
            return bool(gpio.input(pin))

    def watch(self, pin: int, *, pull_up: bool, changed: Callable[[], None]) -> None:
        with _gpio(pin) as gpio:
            gpio.setup(pin, gpio.IN, pull_up_down=gpio.PUD_UP if pull_up else gpio.PUD_DOWN)
            gpio.add_event_detect(pin, gpio.BOTH, lambda _: changed(), bouncetime=_BOUNCE_MS)

    def unwatch(self, pin: int) -> None:
        with _gpio(pin) as gpio:
            gpio.cleanup(pin)


@contextmanager
def _gpio(pin: int) -> Iterator[Any]:
    try:
        from RPi import GPIO

        GPIO.setwarnings(False)
        GPIO.setmode(GPIO.BCM)
        yield GPIO
    except Exception as error:  # ImportError, RuntimeError off a Pi, and lgpio's own type
        raise HardwareError(f"GPIO {pin}: {error}") from error


class SimulatedPins:
    def __init__(self) -> None:
        self.levels: dict[int, bool] = {}
        self._watchers: dict[int, Callable[[], None]] = {}

    def drive(self, pin: int, high: bool) -> None:
        """Driving a watched pin stands for a finger on the button."""
        self.levels[pin] = high
        if pin in self._watchers:
            self._watchers[pin]()

    def is_high(self, pin: int) -> bool:
        return self.levels[pin]

    def watch(self, pin: int, *, pull_up: bool, changed: Callable[[], None]) -> None:
        self.levels.setdefault(pin, pull_up)
        self._watchers[pin] = changed

    def unwatch(self, pin: int) -> None:
        del self._watchers[pin]

"""Climate, battery and the board's own state, read from the kernel's drivers."""

import math
import shutil
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from trapline.device.background import in_background
from trapline.device.clock import Clock
from trapline.device.hardware.errors import HardwareError
from trapline.shared.settings.hardware import WiringSettings

_TIMEOUT_S = 10.0
_DHT22_TRIES, _DHT22_REST_S = 4, 2.0  # it fails about one read in three, and needs a rest
_PLAUSIBLE = {
    "temperature_c": (-60, 90),
    "humidity_percent": (0, 100),
    "pressure_hpa": (300, 1100),
    "battery_v": (1, 32),  # a loose sense wire reads zero, which must not halt the trap
    "cpu_temperature_c": (-60, 130),
    "under_voltage": (0, 1),
}
_HWMON, _IIO = "sys/class/hwmon", "sys/bus/iio/devices"


@dataclass
class Readings:
    """`values` holds what could be read, by the names in `Health`; `failures` says why not."""

    values: dict[str, float] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)


class Sensors(Protocol):
    def read(self) -> Readings:
        """Never raises, and never takes more than a few seconds."""


class KernelSensors:
    def __init__(self, wiring: WiringSettings, clock: Clock, root: Path = Path("/")) -> None:
        self._clock, self._root = clock, root
        self._readers: dict[str, Callable[[], dict[str, float]]] = {"board": self._board}
        if wiring.dht22 is not None:
            self._readers["dht22"] = self._dht22
        if wiring.i2c_climate is not None:
            chips = {"sht3x": self._sht3x, "bme280": self._bme280}
            self._readers[wiring.i2c_climate] = chips[wiring.i2c_climate]
        if wiring.battery_monitor is not None:
            self._readers["ina219"] = self._ina219
        self._reads: dict[str, Future[dict[str, float]]] = {}

    def read(self) -> Readings:
        readings = Readings()
        stuck = {name for name, read in self._reads.items() if not read.done()}
        for name in self._readers.keys() - stuck:
            self._reads[name] = in_background(self._readers[name])
        for name in self._readers:
            try:
                values = self._reads[name].result(0 if name in stuck else _TIMEOUT_S)
                readings.values |= _plausible(values)
            except (OSError, ValueError, HardwareError) as error:
                readings.failures[name] = f"{name}: {str(error) or 'no answer'}"
        return readings

    def _dht22(self) -> dict[str, float]:
        device = self._device(_IIO, "dht11")  # the driver serves both chips
        for _ in range(_DHT22_TRIES - 1):
            try:
                return _iio_climate(device)
            except OSError:
                self._clock.wait(_DHT22_REST_S)
        return _iio_climate(device)

    def _bme280(self) -> dict[str, float]:
        device = self._device(_IIO, "bme280")
        return _iio_climate(device) | {"pressure_hpa": _number(device / "in_pressure_input") * 10}

    def _sht3x(self) -> dict[str, float]:
        device = self._device(_HWMON, "sht3x")
        return {
            "temperature_c": _number(device / "temp1_input") / 1000,
            "humidity_percent": _number(device / "humidity1_input") / 1000,
        }

    def _ina219(self) -> dict[str, float]:
        return {"battery_v": _number(self._device(_HWMON, "ina219") / "in1_input") / 1000}

    def _board(self) -> dict[str, float]:
        """Whatever this computer offers: a trap with a USB camera need not be a Pi."""
        values = {}
        thermal = self._root / "sys/class/thermal/thermal_zone0/temp"
        if thermal.exists():
            values["cpu_temperature_c"] = _number(thermal) / 1000
        if supply := self._find(_HWMON, "rpi_volt"):
            values["under_voltage"] = _number(supply / "in0_lcrit_alarm")
        return values

    def _device(self, bus: str, driver: str) -> Path:
        device = self._find(bus, driver)
        if device is None:
            raise HardwareError("the kernel has not found it")
        return device

    def _find(self, bus: str, driver: str) -> Path | None:
        # Devices are numbered in the order in which they happened to answer.
        names = sorted((self._root / bus).glob("*/name"))
        return next((n.parent for n in names if n.read_text().startswith(driver)), None)


class SimulatedSensors:
    """A mild day and a full battery, unless `overrides` says otherwise."""

    def __init__(self, clock: Clock, longitude: float = 0.0) -> None:
        self._clock, self._longitude = clock, longitude
        self.overrides: dict[str, float] = {}

    def read(self) -> Readings:
        solar_days = self._clock.now().timestamp() / 86_400 + self._longitude / 360
        warmth = math.cos(2 * math.pi * (solar_days - 15 / 24))
        values = {
            "temperature_c": round(17 + 6 * warmth + 2 * math.sin(solar_days), 1),
            "humidity_percent": round(70 - 18 * warmth),
            "battery_v": round(12.7 + 0.3 * warmth, 2),
            "cpu_temperature_c": round(42 + 6 * warmth, 1),
        }
        return Readings(values | self.overrides)


def free_mb(folder: Path) -> int:
    return shutil.disk_usage(folder).free // 10**6


def _iio_climate(device: Path) -> dict[str, float]:
    return {
        "temperature_c": _number(device / "in_temp_input") / 1000,
        "humidity_percent": _number(device / "in_humidityrelative_input") / 1000,
    }


def _number(path: Path) -> float:
    return float(path.read_text())


def _plausible(values: dict[str, float]) -> dict[str, float]:
    for name, value in values.items():
        lowest, highest = _PLAUSIBLE[name]
        if not lowest <= value <= highest:
            raise HardwareError(f"an impossible reading, {name} = {value:g}")
    return {name: round(value, 2) for name, value in values.items()}

"""What is fitted to a trap, and how it is powered."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from trapline.shared.settings.base import Section
from trapline.shared.settings.schedule import DurationText, parse_duration

Pin = Annotated[int, Field(ge=2, le=27, strict=True)]  # BCM; 0 and 1 are the HAT's EEPROM
Pins = Annotated[
    tuple[Pin, ...], BeforeValidator(lambda pins: [pins] if isinstance(pins, int) else pins)
]
# TOML has no word for nothing, so `false` leaves out a part that a preset has.
OptionalPin = Annotated[Pin | None, BeforeValidator(lambda pin: None if pin is False else pin)]
Side = Annotated[int, Field(ge=64, le=10_000, multiple_of=2)]
Gain = Annotated[float, Field(gt=0, le=32)]

_PRESETS: dict[str, dict[str, Any]] = {
    "sticky-pi": {"flash": [23], "power_off": 17, "dht22": 27, "button": 22},
    "mothbox-diy": {"lure": [26, 21], "flash": [20], "active_low": [26, 21, 20]},
    "mothbox-pro": {"lure": [5, 6, 9, 22], "flash": [19]},
}
PRESET_POWER = {"sticky-pi": "timer", "mothbox-pro": "halt"}  # how those traps sleep


class CameraSettings(Section):
    """Exposure, colour and focus that are left out are measured once, then locked."""

    kind: Literal["pi", "usb", "folder", "simulated"] = "pi"
    number: int = Field(0, ge=0, le=63)  # which of several cameras
    size: tuple[Side, Side] | None = None  # by default the sensor's own
    exposure_us: int | None = Field(None, ge=10, le=1_000_000)
    gain: Gain | None = None
    colour_gains: tuple[Gain, Gain] | None = None  # red, blue
    focus_dioptres: float | None = Field(None, ge=0, le=35)  # 1 / distance in metres
    timeout_s: float = Field(20, ge=0.1, le=60)
    folder: Path | None = None  # the photos that kind "folder" replays
    seed: int = Field(0, ge=0)  # which scene kind "simulated" shows

    @model_validator(mode="after")
    def _folder_named(self) -> Self:
        if (self.kind == "folder") != (self.folder is not None):
            raise ValueError('kind = "folder" and folder = "…" go together')
        return self

    @property
    def is_real(self) -> bool:
        return self.kind in ("pi", "usb")


class WiringSettings(Section):
    """BCM pin numbers. A preset fills in whatever is not given."""

    preset: Literal["sticky-pi", "mothbox-diy", "mothbox-pro"] | None = None
    flash: Pins = ()
    lure: Pins = ()
    status: Pins = ()
    button: OptionalPin = None
    power_off: OptionalPin = None  # tells a timer board that the trap is done
    dht22: OptionalPin = None
    active_low: Pins = ()  # pins that are on, or pressed, at 0 V
    i2c_climate: Literal["sht3x", "bme280"] | None = None
    battery_monitor: Literal["ina219"] | None = None

    @model_validator(mode="before")
    @classmethod
    def _with_preset(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        preset = _PRESETS.get(str(given.get("preset")), {})
        wiring = preset | given
        if "active_low" in preset and "active_low" in given:
            # Naming a button's pin must not turn the preset's lamps the wrong way round.
            lamps = [pin for job in ("flash", "lure") if job not in given for pin in preset[job]]
            low = given["active_low"]
            wiring["active_low"] = [*(low if isinstance(low, list | tuple) else [low]), *lamps]
        return wiring

    @model_validator(mode="after")
    def _one_job_each(self) -> Self:
        pins = [*self.lights, self.button, self.power_off, self.dht22]
        if self.i2c_climate or self.battery_monitor:
            pins += [2, 3]
        for pin in pins:
            if pin is not None and pins.count(pin) > 1:
                raise ValueError(f"pin {pin} has two jobs")
        return self

    @property
    def lights(self) -> tuple[int, ...]:
        return (*self.flash, *self.lure, *self.status)


class PowerSettings(Section):
    # "halt" sets the Pi 5's wake alarm; "timer" has a TPL5110 cut the power after each capture.
    between_captures: Literal["awake", "halt", "timer"] = "awake"
    sync_for: DurationText = "1m"  # the longest that a trap about to halt spends on its backlog
    low_battery_v: float | None = Field(None, gt=0, le=26)  # below it, captures are thinned
    empty_battery_v: float | None = Field(None, gt=0, le=26)  # below it, the trap halts
    low_battery_stretch: int = Field(3, ge=2, le=100)  # one capture in this many is then taken

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        low, empty = self.low_battery_v, self.empty_battery_v
        if low is not None and empty is not None and empty >= low:
            raise ValueError("empty_battery_v must be below low_battery_v")
        if not 10 <= parse_duration(self.sync_for).total_seconds() <= 1800:
            raise ValueError("sync_for must be from 10s to 30m")
        return self


class StorageSettings(Section):
    quota_mb: int | None = Field(None, ge=1)  # by default, all but a reserve of the disk
    keep_frames: bool = True  # full frames stay on the trap while there is room

"""Everything in trap.toml."""

import os
import tomllib
from pathlib import Path
from typing import Any, Self

from pydantic import Field, ValidationError, model_validator

from trapline.shared.errors import UserError
from trapline.shared.records import ModeName
from trapline.shared.schedule import Schedule
from trapline.shared.settings.base import Section, explained
from trapline.shared.settings.counting import CountingSettings
from trapline.shared.settings.hardware import (
    PRESET_POWER,
    CameraSettings,
    PowerSettings,
    StorageSettings,
    WiringSettings,
)
from trapline.shared.settings.schedule import ScheduleSettings
from trapline.shared.settings.server import ServerLink
from trapline.shared.settings.site import Site

MAX_SETTINGS_BYTES = 64_000
PATH_SETTINGS = ("camera.folder", "counting.model", "counting.duct.sex_model", "server.credentials")
_DEEPEST_SECTION = 8
_CHOICES = (
    *("mode", "kind", "preset", "i2c_climate", "battery_monitor", "between_captures"),
    *("runtime", "forward", "finder"),
)

Table = dict[str, Any]


class TrapSettings(Section):
    mode: ModeName
    # Defaults need no checking, and building each section's validator again would slow a start.
    site: Site = Field(default_factory=Site.model_construct)
    schedule: ScheduleSettings = Field(default_factory=ScheduleSettings.model_construct)
    counting: CountingSettings = Field(default_factory=CountingSettings.model_construct)
    camera: CameraSettings = Field(default_factory=CameraSettings.model_construct)
    wiring: WiringSettings = Field(default_factory=WiringSettings.model_construct)
    power: PowerSettings = Field(default_factory=PowerSettings.model_construct)
    storage: StorageSettings = Field(default_factory=StorageSettings.model_construct)
    server: ServerLink = Field(default_factory=ServerLink.model_construct)

    @model_validator(mode="before")
    @classmethod
    def _powered_as_wired(cls, given: Any) -> Any:
        match given:
            case {"mode": "sticky" | "moth", "wiring": {"preset": str(name)}} if (
                name in PRESET_POWER
            ):
                return overlaid({"power": {"between_captures": PRESET_POWER[name]}}, dict(given))
        return given

    @model_validator(mode="after")
    def _workable(self) -> Self:
        self.capture_schedule()
        power, wiring = self.power, self.wiring
        if power.between_captures == "timer" and wiring.power_off is None:
            raise ValueError("a timer board needs wiring.power_off, the pin that signals it")
        if power.between_captures == "timer" and self.mode == "duct":
            raise ValueError("a duct films without a break, so it cannot run on a timer board")
        if (power.low_battery_v or power.empty_battery_v) and not wiring.battery_monitor:
            raise ValueError("a battery limit needs wiring.battery_monitor")
        return self

    @property
    def watches_motion(self) -> bool:
        awake = self.power.between_captures != "timer"
        return self.mode == "moth" and self.schedule.on_motion and awake

    def capture_schedule(self) -> Schedule:
        return Schedule.of(self.mode, self.schedule, self.site)


def load_trap_settings(path: Path) -> TrapSettings:
    return trap_settings(read_table(path), str(path))


def read_table(path: Path) -> Table:
    """The file as written, but with its paths made independent of the working directory."""
    try:
        with path.open("rb") as file:
            table = parse_table(file.read(MAX_SETTINGS_BYTES + 1), str(path))
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None
    for name in PATH_SETTINGS:
        *sections, key = name.split(".")
        values: Any = table
        for section in sections:
            values = values.get(section) if isinstance(values, dict) else None
        if isinstance(values, dict) and isinstance(values.get(key), str):
            if "\0" in values[key]:
                raise UserError(f"{path}: {name} is not a file's name")
            # Unlike Path's, this leaves an unknown ~user as it is.
            values[key] = str(path.absolute().parent / os.path.expanduser(values[key]))  # noqa: PTH111
    return table


def parse_table(content: bytes, source: str) -> Table:
    if len(content) > MAX_SETTINGS_BYTES:
        raise UserError(f"{source}: larger than {MAX_SETTINGS_BYTES // 1000} kB")
    try:
        text = content.decode("utf-8-sig").replace("\xa0", " ")  # as pasted from a web page
        table = _in_lower_case(tomllib.loads(text))
    except UnicodeDecodeError:
        raise UserError(f"{source}: not UTF-8 text; save it again with that encoding") from None
    except ValueError as error:
        curly = any(quote.encode() in content for quote in "“”„«")
        hint = '; quotes must be straight ones, like "this"' if curly else ""
        raise UserError(f"{source}: {error}{hint}") from None
    except RecursionError:
        raise UserError(f"{source}: nested too deeply") from None
    if not table:
        raise UserError(f'{source}: holds no settings; it needs at least mode = "…"')
    return table


def _in_lower_case(table: Table, depth: int = 0) -> Table:
    """Its names, and the values that are chosen from a list."""
    if depth > _DEEPEST_SECTION:
        raise RecursionError
    lowered: Table = {}
    for typed, value in table.items():
        if (name := typed.lower()) in lowered:
            raise ValueError(f"{name} is given twice")
        if isinstance(value, dict):
            value = _in_lower_case(value, depth + 1)
        elif isinstance(value, str) and name in _CHOICES:
            value = value.strip().lower()
        lowered[name] = value
    return lowered


def trap_settings(table: Table, source: str) -> TrapSettings:
    try:
        return TrapSettings.model_validate(table)
    except ValidationError as error:
        raise explained(error, source) from None


def overlaid(table: Table, changes: Table) -> Table:
    """`table` with `changes` laid over it, key by key within each section."""
    result = dict(table)
    for name, change in changes.items():
        both_sections = isinstance(change, dict) and isinstance(table.get(name), dict)
        result[name] = overlaid(table[name], change) if both_sections else change
    return result

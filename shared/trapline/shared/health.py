"""What a trap says about itself. These records travel with its captures, and are numbered alike."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from trapline.shared.records import Count, Instant, Text, TimeSource

FaultKind = Literal[
    "battery",
    "camera",
    "clock",
    "counting",
    "disk",
    "lamp",
    "power",
    "sensor",
    "settings",
    "update",
]
# "asleep" has halted and wakes by itself; "stopped" needs a person or a charged battery.
State = Literal["awake", "asleep", "stopped"]
GapReason = Literal["off", "battery", "disk", "clock", "busy"]

Measure = Annotated[float, Meta(ge=-1e9, le=1e9)]


class Fault(Struct, frozen=True, array_like=True):
    kind: FaultKind
    detail: Text  # what is wrong, for a person


class Health(Struct, frozen=True, kw_only=True, omit_defaults=True, tag="health"):
    """A heartbeat with the sensors' readings. It lists every fault that holds at its time."""

    number: Count
    time: Instant
    time_source: TimeSource
    state: State = "awake"
    next_capture: Instant | None = None
    next_contact: Instant | None = None  # silence until then is expected; None if unknown
    faults: Annotated[tuple[Fault, ...], Meta(max_length=32)] = ()
    temperature_c: Measure | None = None
    humidity_percent: Measure | None = None
    pressure_hpa: Measure | None = None
    battery_v: Measure | None = None
    cpu_temperature_c: Measure | None = None
    disk_free_mb: Count | None = None


class Gap(Struct, frozen=True, kw_only=True, tag="gap"):
    """Scheduled captures that were never taken. (One that failed is an unusable Capture.)"""

    number: Count
    time: Instant  # when the first was due
    last: Instant  # when the last was due
    captures: Count
    reason: GapReason


class Setup(Struct, frozen=True, kw_only=True, omit_defaults=True, tag="setup"):
    """What the trap runs from `time` on. Sent at its first start and after every change."""

    number: Count
    time: Instant
    time_source: TimeSource
    software: Text  # trapline's version
    settings_json: Annotated[str, Meta(max_length=64_000)]  # TrapSettings, without the server link
    simulated: bool = False


Report = Health | Gap | Setup

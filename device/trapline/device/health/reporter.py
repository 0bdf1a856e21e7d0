"""Reads the sensors, judges what they say, and writes the trap's Health and Setup records."""

import hashlib
from datetime import datetime, timedelta

from trapline.device.hardware.sensors import Readings, free_mb
from trapline.device.parts import Parts
from trapline.device.updates.releases import software_version
from trapline.shared.health import Health, Setup, State

HEARTBEAT = timedelta(minutes=20)

_UPDATE_FAULT_LASTS = timedelta(days=1)
_LITTLE_DISK_MB = 100
_HOT_CPU_C = 80  # a Pi begins to throttle here


class Reporter:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._last_beat: int | None = None
        self._reported = parts.faults.causes()
        self._failed_sensors: set[str] = set()
        self._readings = Readings()

    def is_due(self) -> bool:
        return self._beat() != self._last_beat or self._parts.faults.causes() != self._reported

    def read(self) -> Readings:
        faults = self._parts.faults
        self._readings = readings = self._parts.board.sensors.read()
        for name in self._failed_sensors | readings.failures.keys():
            faults.note("sensor", readings.failures.get(name), part=name)
        self._failed_sensors = set(readings.failures)
        sagging = readings.values.pop("under_voltage", 0)
        faults.note("power", "the supply is under its voltage" if sagging else None, part="supply")
        cpu_c = readings.values.get("cpu_temperature_c", 0)
        hot = f"the processor is at {cpu_c:.0f} °C" if cpu_c >= _HOT_CPU_C else None
        faults.note("power", hot, part="heat")
        return readings

    def report(self, state: State = "awake", next_contact: datetime | None = None) -> None:
        """Hold a Health record, with the latest readings, for the next commit."""
        parts, now = self._parts, self._parts.timekeeper.now()
        disk_mb = free_mb(parts.data)
        self._note_faults(disk_mb)
        self._report_setup(now)
        value = self._readings.values.get
        health = Health(
            number=0,
            time=now,
            time_source=parts.timekeeper.source,
            state=state,
            next_capture=parts.ledger.next_capture(now),
            next_contact=now + HEARTBEAT if state == "awake" else next_contact,
            faults=parts.faults.current(),
            temperature_c=value("temperature_c"),
            humidity_percent=value("humidity_percent"),
            pressure_hpa=value("pressure_hpa"),
            battery_v=value("battery_v"),
            cpu_temperature_c=value("cpu_temperature_c"),
            disk_free_mb=disk_mb,
        )
        parts.recorder.report([health])
        self._last_beat, self._reported = self._beat(), parts.faults.causes()

    def _beat(self) -> int:
        return int(self._parts.timekeeper.now().timestamp() // HEARTBEAT.total_seconds())

    def _note_faults(self, disk_mb: int) -> None:
        parts, faults = self._parts, self._parts.faults
        faults.note("disk", f"{disk_mb} MB are left" if disk_mb < _LITTLE_DISK_MB else None)
        adrift = "nothing has told the trap the time; captures will be re-dated when something does"
        faults.note("clock", adrift if parts.timekeeper.adrift else None)
        faults.note("lamp", parts.board.lights.fault, part="pin")
        when, why = parts.memory.rolled_back or (None, None)
        recent = when is not None and parts.timekeeper.now() - when < _UPDATE_FAULT_LASTS
        faults.note("update", f"a pushed change was undone: {why}" if recent else None)
        wiring, capture = parts.settings.wiring, parts.recorder.last_capture
        if capture is not None and not capture.test:
            dark = capture.unusable == "dark" and (wiring.flash or wiring.lure)
            faults.note("lamp", "the picture is dark with the lights on" if dark else None)

    def _report_setup(self, now: datetime) -> None:
        parts = self._parts
        software = software_version()
        settings_json = parts.settings.model_dump_json(exclude={"server"}, exclude_unset=True)
        digest = hashlib.sha256(f"{software} {settings_json}".encode()).hexdigest()
        if digest != parts.memory.setup_digest:
            parts.memory.setup_digest = digest
            setup = Setup(
                number=0,
                time=now,
                time_source=parts.timekeeper.source,
                software=software,
                settings_json=settings_json,
                simulated=parts.settings.camera.kind == "simulated",
            )
            parts.recorder.report([setup])

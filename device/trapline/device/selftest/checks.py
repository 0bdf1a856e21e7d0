"""The whole self-test, for `trapline check` and for the set-up page's verdict."""

from datetime import timedelta

from trapline.device.hardware.errors import HardwareError
from trapline.device.hardware.sensors import free_mb
from trapline.device.parts import Parts
from trapline.device.selftest.counting import check_counting
from trapline.device.selftest.finding import Finding
from trapline.device.selftest.optics import check_camera, check_lights
from trapline.device.timing.timesetting import follow_system_clock, take_servers_time
from trapline.shared.errors import UserError
from trapline.shared.files import write_atomically
from trapline.shared.sync.credentials import Credentials

NOT_ENROLLED = Finding(
    "link",
    "warn",
    "not enrolled, so the counts stay on this trap",
    "run `trapline enrol` on the server, and name its file in server.credentials",
)

_LEAST_DISK_MB, _AMPLE_DISK_MB = 300, 2000
_LINK_S = 15.0
_SHOWN = {
    "temperature_c": "{:g} °C",
    "humidity_percent": "{:g}% humidity",
    "pressure_hpa": "{:g} hPa",
    "battery_v": "battery {:g} V",
    "cpu_temperature_c": "processor {:g} °C",
}


def check_trap(parts: Parts, *, on_site: bool = False) -> list[Finding]:
    """Everything but the link, which a trap that is being a hotspot cannot try.

    `on_site` says that the trap is about to be left, so its clock must be right by now.
    """
    camera, picture = check_camera(parts)
    lights = check_lights(parts)
    parts.board.camera.close()
    counting = check_counting(parts.settings, picture)
    return [
        _settings(parts),
        camera,
        *lights,
        *counting,
        *_sensors(parts),
        _clock(parts, on_site),
        _schedule(parts),
        _disk(parts),
        *_wake_alarm(parts),
    ]


def check_link(parts: Parts) -> Finding:
    from trapline.device.sync.link import Link

    server = parts.settings.server
    if server.credentials is None:
        return NOT_ENROLLED
    try:
        credentials = Credentials.load(server.credentials)
    except UserError as error:
        return Finding("link", "fail", str(error), "copy the file from `trapline enrol` again")
    if credentials.host is None:
        return Finding("link", "ok", "enrolled for USB sticks")
    link = Link(parts.store, credentials, server, parts.timekeeper.now)
    outcome = link.sync_once(_LINK_S)
    link.close()
    if outcome.server_time is None:
        mend = (
            f"check the Wi-Fi or the modem, and that the server's port {credentials.port} is open"
        )
        return Finding("link", "fail", outcome.problem, mend)
    take_servers_time(parts, credentials, outcome)
    return Finding("link", "ok", f"{credentials.host} answers")


def _settings(parts: Parts) -> Finding:
    problems = [fault.detail for fault in parts.faults.current() if fault.kind == "settings"]
    if problems:
        return Finding("settings", "fail", "; ".join(problems), "correct trap.toml")
    return Finding("settings", "ok", f"a {parts.settings.mode} trap")


def _sensors(parts: Parts) -> list[Finding]:
    readings, power = parts.board.sensors.read(), parts.settings.power
    mend = "check its wires, and restart the trap so that the kernel looks for it again"
    findings = [Finding("sensors", "warn", why, mend) for why in readings.failures.values()]
    if readings.values.pop("under_voltage", 0):
        mend = "use a stronger supply, or a shorter and thicker cable"
        findings.append(Finding("supply", "fail", "the Pi is under its voltage", mend))
    volts, limit = readings.values.get("battery_v"), power.low_battery_v or power.empty_battery_v
    if volts and limit and volts < limit:
        findings.append(Finding("battery", "fail", f"it is at {volts} V", "charge or change it"))
    if readings.values or not findings:
        shown = ", ".join(_SHOWN[name].format(value) for name, value in readings.values.items())
        findings.append(Finding("sensors", "ok", shown or "none is fitted"))
    return findings


def _clock(parts: Parts, on_site: bool) -> Finding:
    follow_system_clock(parts)
    timekeeper, settings = parts.timekeeper, parts.settings
    shown = f"{timekeeper.now().astimezone(settings.site.zone):%Y-%m-%d %H:%M %Z}"
    if not timekeeper.trusted:
        doubt = f"it says {shown}, but nothing vouches for that"
        if on_site:
            return Finding("clock", "fail", doubt, "tap “Use this phone’s time”")
        mend = "connect the trap to a network or its server, or set the time on the set-up page"
        return Finding("clock", "warn", doubt, mend)
    detail = f"{shown}, from the {timekeeper.source}".replace("the ntp", "the network")
    if timekeeper.source == "phone" and parts.clock.voucher() is None:
        mend = "with no network, fit a clock chip with a cell, or a power cut will lose the time"
        return Finding("clock", "warn", detail, mend)
    return Finding("clock", "ok", detail)


def _schedule(parts: Parts) -> Finding:
    schedule, now = parts.settings.capture_schedule(), parts.timekeeper.now()
    first, count = schedule.next_capture(now), schedule.count(now, now + timedelta(days=7))
    if first is None or not count:
        mend = "check schedule.start and schedule.end with `trapline schedule`"
        return Finding("schedule", "fail", "no capture falls in the next week", mend)
    local = first.astimezone(parts.settings.site.zone)
    return Finding("schedule", "ok", f"next at {local:%a %H:%M}; {count} in the next week")


def _disk(parts: Parts) -> Finding:
    probe, megabytes = parts.data / "write-test", free_mb(parts.data)
    try:
        write_atomically(probe, bytes(4096))
        probe.unlink()
    except OSError as error:
        return Finding("disk", "fail", f"cannot write: {error.strerror}", "change the SD card")
    detail = f"{megabytes} MB are free"
    if megabytes + parts.store.quota.used_bytes() // 10**6 < _LEAST_DISK_MB:
        return Finding("disk", "fail", detail, "delete other files, or use a larger card")
    if megabytes < _AMPLE_DISK_MB:
        return Finding("disk", "warn", detail, "old frames will give way; a larger card keeps more")
    return Finding("disk", "ok", detail)


def _wake_alarm(parts: Parts) -> list[Finding]:
    if parts.settings.power.between_captures != "halt":
        return []
    try:
        parts.board.host.set_wake_alarm(3600)  # harmless to a trap that is awake when it rings
    except HardwareError as error:
        mend = 'only a Pi 5 can wake itself; on others use power.between_captures = "timer"'
        return [Finding("wake alarm", "fail", str(error), mend)]
    return [Finding("wake alarm", "ok", "it can be set")]

"""Tests of the camera and the lights."""

from trapline.device.capture.focus import sharpness
from trapline.device.hardware.lights import LightName
from trapline.device.parts import Parts
from trapline.device.selftest.finding import Finding
from trapline.shared.vision.picture import Picture

_LAMPS: tuple[LightName, ...] = ("flash", "lure")
_LEAST_GAIN_IN_LIGHT = 1.05
_LAMP_RESPONSE_S = 0.5  # a relay, and a driver's soft start
_MEND_CAMERA = {
    "pi": "with the power off, reseat both ends of the ribbon cable; "
    "`rpicam-hello --list-cameras` should then name the camera",
    "usb": "plug the camera in again, and check camera.number against `ls /dev/v4l/by-id`",
    "folder": "check camera.folder",
    "simulated": "install trapline again",
}


def check_camera(parts: Parts) -> tuple[Finding, Picture | None]:
    with parts.board.lights.lit("lure"):
        shot = parts.photographer.take()
    if shot is None:
        detail = next(fault.detail for fault in parts.faults.current() if fault.kind == "camera")
        return Finding("camera", "fail", detail, _MEND_CAMERA[parts.settings.camera.kind]), None
    picture = shot.picture
    detail = f"{picture.width}×{picture.height}, sharpness {sharpness(picture):.1f}"
    if not parts.settings.camera.is_real:
        detail += f" ({parts.settings.camera.kind})"
    return Finding("camera", "ok", detail), picture


def check_lights(parts: Parts) -> list[Finding]:
    """A pin says nothing of the lamp behind it, so the camera looks for the light."""
    lights, findings = parts.board.lights, []
    lights.all_off()
    for name in (name for name in _LAMPS if getattr(parts.settings.wiring, name)):
        unlit = _brightness(parts)
        with lights.lit(name):
            lit = _brightness(parts)
        if lights.fault:
            mend = "install python3-rpi-lgpio, and run as a member of the gpio group"
            return [Finding("lights", "fail", lights.fault, mend)]
        if unlit is None or lit is None or not parts.settings.camera.is_real:
            findings.append(Finding(name, "ok", "its pins switch; no camera has seen it shine"))
        elif unlit > lit * _LEAST_GAIN_IN_LIGHT:
            mend = "add its pins to wiring.active_low, or take them out if they are there"
            findings.append(Finding(name, "fail", "it shines when it is switched off", mend))
        elif lit > unlit * _LEAST_GAIN_IN_LIGHT:
            findings.append(Finding(name, "ok", f"brightness rises from {unlit:.0f} to {lit:.0f}"))
        else:
            mend = f"shade the trap and try again; then check the lamp's supply and wiring.{name}"
            findings.append(Finding(name, "warn", "the camera sees no light from it", mend))
    return findings or [Finding("lights", "ok", "none is wired")]


def _brightness(parts: Parts) -> float | None:
    parts.clock.wait(_LAMP_RESPONSE_S if parts.settings.camera.is_real else 0)
    glimpse = parts.photographer.glimpse()
    return None if glimpse is None else float(glimpse.mean()) + 1

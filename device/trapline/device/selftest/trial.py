"""The self-test that a pushed change must pass."""

import importlib
import pkgutil

import trapline.device
from trapline.device.parts import Parts
from trapline.device.selftest.counting import trial_capture
from trapline.device.selftest.optics import check_camera
from trapline.shared.settings.trap import TrapSettings


def missing_import() -> str | None:
    """Much is imported only on first use, and new software brings no libraries with it."""
    try:
        for module in pkgutil.walk_packages(trapline.device.__path__, "trapline.device."):
            importlib.import_module(module.name)
    except Exception as error:  # whatever new software may raise
        return str(error)
    return None


def failure_under(parts: Parts, before: TrapSettings) -> str | None:
    """Fog or a dark night is no fault of a change, unless it touched the camera or the lights."""
    settings = parts.settings
    camera, picture = check_camera(parts)
    parts.board.camera.close()
    if picture is None:
        return camera.detail
    if parts.board.lights.fault:
        return parts.board.lights.fault
    try:
        reason = trial_capture(settings, picture).unusable
    except Exception as error:  # whatever a pushed model or new software may raise
        return str(error)
    if reason and (settings.camera, settings.wiring) != (before.camera, before.wiring):
        return f"the picture is {reason}"
    volts = parts.board.sensors.read().values.get("battery_v")
    limit = settings.power.empty_battery_v
    if volts and limit and volts < limit and limit != before.power.empty_battery_v:
        return f"the battery, at {volts} V, would count as empty"
    return None

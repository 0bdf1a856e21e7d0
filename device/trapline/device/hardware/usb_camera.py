"""A USB webcam, through OpenCV and Video4Linux."""

import time
from pathlib import Path

import cv2
from msgspec.structs import replace

from trapline.device.hardware.camera import FILM_PERIOD_S, FILM_SIZE, Lock, Shot, glimpse_of
from trapline.device.hardware.errors import HardwareError
from trapline.shared.settings.hardware import CameraSettings
from trapline.shared.vision.arrays import Image
from trapline.shared.vision.picture import Picture

_LASTING_NAMES = Path("/dev/v4l/by-id")  # a webcam that resets comes back as another /dev/videoN
_LARGEST = (10_000, 10_000)  # the driver answers with the nearest size that it has
_EXPOSURE_MANUAL, _EXPOSURE_AUTOMATIC = 1, 3  # V4L2's numbering
_EXPOSURE_UNIT_US = 100
_EXPOSURE_RANGE_US = (100, 200_000)
_WELL_EXPOSED = 150.0  # cards, screens and ducts are pale
# A webcam's focus has no unit, so its travel of 0 to 250 is spread over 0 to 10 dioptres.
_FOCUS_PER_DIOPTRE = 25
_STALE_FRAMES = 5  # the driver's buffers hold frames from before the call


class UsbCamera:
    def __init__(self, settings: CameraSettings, *, filming: bool) -> None:
        self._settings, self._filming = settings, filming
        self._lock = Lock()
        self._device: cv2.VideoCapture | None = None

    def capture(self) -> Shot:
        return Shot(Picture(self._read(fresh=not self._filming)), time.monotonic())

    def glimpse(self) -> Image:
        return glimpse_of(Picture(self._read(fresh=True)))

    def meter(self, fixed: Lock) -> Lock:
        """By trial, since webcams do not say what their automatic exposure chose."""
        if fixed.exposure_us:
            return fixed
        exposure_us = self._lock.exposure_us or 10_000
        for _ in range(8):
            self.lock(replace(fixed, exposure_us=exposure_us))
            shortfall = _WELL_EXPOSED / max(float(self.glimpse().mean()), 10)
            shortest, longest = _EXPOSURE_RANGE_US
            better_us = round(min(max(exposure_us * shortfall**1.5, shortest), longest))
            if 0.9 < shortfall < 1.1 or better_us == exposure_us:  # in the dark, each try is slow
                break
            exposure_us = better_us
        return self._lock

    def lock(self, lock: Lock) -> None:
        changed, self._lock = lock != self._lock, lock
        if changed and self._device is not None:
            self._apply(self._device)
            self._read(fresh=True)

    def focus_range(self) -> tuple[float, float] | None:
        return (0.0, 10.0) if self._opened().get(cv2.CAP_PROP_FOCUS) >= 0 else None

    def close(self) -> None:
        device, self._device = self._device, None
        if device is not None:
            device.release()

    def _read(self, *, fresh: bool) -> Image:
        device = self._opened()
        for _ in range(_STALE_FRAMES if fresh else 0):
            device.grab()
        delivered, pixels = device.read()
        if not delivered:
            raise HardwareError("the USB camera gives no picture")
        return pixels

    def _opened(self) -> cv2.VideoCapture:
        if self._device is None:
            number, webcams = self._settings.number, sorted(_LASTING_NAMES.glob("*-index0"))
            path = webcams[number] if number < len(webcams) else f"/dev/video{number}"
            device = cv2.VideoCapture(str(path), cv2.CAP_V4L2)
            if not device.isOpened():
                raise HardwareError(f"no USB camera at {path}")
            width, height = self._settings.size or (FILM_SIZE if self._filming else _LARGEST)
            # USB 2 carries large frames only when they are compressed.
            device.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
            device.set(cv2.CAP_PROP_FRAME_WIDTH, width)
            device.set(cv2.CAP_PROP_FRAME_HEIGHT, height)
            if self._filming:
                device.set(cv2.CAP_PROP_FPS, 1 / FILM_PERIOD_S)
            self._apply(device)
            self._device = device
        return self._device

    def _apply(self, device: cv2.VideoCapture) -> None:
        exposure_us, focus = self._lock.exposure_us, self._lock.focus_dioptres
        mode = _EXPOSURE_MANUAL if exposure_us else _EXPOSURE_AUTOMATIC
        device.set(cv2.CAP_PROP_AUTO_EXPOSURE, mode)
        device.set(cv2.CAP_PROP_AUTO_WB, 0)
        if exposure_us:
            device.set(cv2.CAP_PROP_EXPOSURE, max(1, round(exposure_us / _EXPOSURE_UNIT_US)))
        if focus is not None:
            device.set(cv2.CAP_PROP_AUTOFOCUS, 0)
            device.set(cv2.CAP_PROP_FOCUS, round(focus * _FOCUS_PER_DIOPTRE))

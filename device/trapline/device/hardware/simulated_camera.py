"""A camera that looks at a drawn scene, through a lens that can be out of focus."""

from collections.abc import Callable

import cv2
from msgspec.structs import replace

from trapline.device.clock import Clock
from trapline.device.hardware.camera import FILM_PERIOD_S, Lock, Shot, glimpse_of
from trapline.shared.vision.arrays import Image
from trapline.shared.vision.picture import Picture

SHARPEST_DIOPTRES = 5.0
_RIGHT_EXPOSURE_US = 10_000


class SimulatedCamera:
    def __init__(self, view: Callable[[], Image], clock: Clock, *, filming: bool = False) -> None:
        """`view` draws what lies before the lens at this moment."""
        self._view, self._clock, self._filming = view, clock, filming
        self._lock = Lock()

    def capture(self) -> Shot:
        if self._filming:
            frame = int(self._clock.monotonic_s() / FILM_PERIOD_S + 0.001) + 1
            self._clock.wait(frame * FILM_PERIOD_S - self._clock.monotonic_s())
        instant_s = self._clock.monotonic_s()
        return Shot(Picture(self._exposed()), instant_s)

    def glimpse(self) -> Image:
        return glimpse_of(Picture(self._exposed()))

    def meter(self, fixed: Lock) -> Lock:
        exposure_us = fixed.exposure_us or round(_RIGHT_EXPOSURE_US / (fixed.gain or 1))
        return replace(fixed, exposure_us=exposure_us, gain=fixed.gain or 1.0)

    def lock(self, lock: Lock) -> None:
        self._lock = lock

    def focus_range(self) -> tuple[float, float] | None:
        return 0.0, 2 * SHARPEST_DIOPTRES

    def close(self) -> None:
        self._lock = Lock()

    def _exposed(self) -> Image:
        pixels, lock = self._view(), self._lock
        if lock.focus_dioptres not in (None, SHARPEST_DIOPTRES):
            blur_px = abs((lock.focus_dioptres or 0) - SHARPEST_DIOPTRES)
            pixels = cv2.GaussianBlur(pixels, (0, 0), blur_px)
        light = (lock.exposure_us or _RIGHT_EXPOSURE_US) * (lock.gain or 1) / _RIGHT_EXPOSURE_US
        return pixels if light == 1 else cv2.convertScaleAbs(pixels, alpha=light)

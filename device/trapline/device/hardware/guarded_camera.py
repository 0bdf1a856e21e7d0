"""A time-out and one kind of error round every call to a real camera."""

import contextlib
from collections.abc import Callable
from typing import TypeVar

from trapline.device.background import within
from trapline.device.hardware.camera import Camera, Lock, Shot
from trapline.device.hardware.errors import HardwareError
from trapline.shared.vision.arrays import Image

Result = TypeVar("Result")


class GuardedCamera:
    """After any fault the camera is closed and let go, since even closing it can hang."""

    def __init__(self, make_camera: Callable[[], Camera], timeout_s: float) -> None:
        self._make_camera, self._timeout_s = make_camera, timeout_s
        self._camera = make_camera()

    def capture(self) -> Shot:
        return self._guarded(self._camera.capture)

    def glimpse(self) -> Image:
        return self._guarded(self._camera.glimpse)

    def meter(self, fixed: Lock) -> Lock:
        camera = self._camera
        return self._guarded(lambda: camera.meter(fixed))

    def lock(self, lock: Lock) -> None:
        camera = self._camera
        self._guarded(lambda: camera.lock(lock))

    def focus_range(self) -> tuple[float, float] | None:
        return self._guarded(self._camera.focus_range)

    def close(self) -> None:
        camera, self._camera = self._camera, self._make_camera()
        with contextlib.suppress(Exception):  # one that stays open fails its next use, saying so
            within(self._timeout_s, camera.close)

    def _guarded(self, call: Callable[[], Result]) -> Result:
        try:
            return within(self._timeout_s, call)
        except Exception as error:  # the camera libraries raise most of the built-in types
            self.close()
            if isinstance(error, TimeoutError):
                raise HardwareError(f"no answer in {self._timeout_s:g} s") from error
            raise HardwareError(str(error) or type(error).__name__) from error

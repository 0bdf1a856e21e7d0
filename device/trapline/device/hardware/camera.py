"""What every camera can do."""

from dataclasses import dataclass
from typing import Protocol

import cv2
from msgspec import Struct

from trapline.shared.vision.arrays import Image
from trapline.shared.vision.picture import Picture

FILM_PERIOD_S = 0.2
FILM_SIZE = (1920, 1080)
GLIMPSE_WIDTH_PX = 640


class Lock(Struct, frozen=True):
    """Values that hold from one capture to the next. None leaves one to the camera."""

    exposure_us: int | None = None
    gain: float | None = None
    colour_gains: tuple[float, float] | None = None
    focus_dioptres: float | None = None


@dataclass(frozen=True)
class Shot:
    picture: Picture
    monotonic_s: float


class Camera(Protocol):
    """Opens on first use, and again after `close`. A fault is a HardwareError."""

    def capture(self) -> Shot:
        """A frame exposed after this call or, when filming, the stream's next."""

    def glimpse(self) -> Image:
        """A small grey frame, cheap enough to watch for motion."""

    def meter(self, fixed: Lock) -> Lock:
        """`fixed`, with the exposure and colour that it leaves open measured from the scene."""

    def lock(self, lock: Lock) -> None: ...

    def focus_range(self) -> tuple[float, float] | None:
        """The lens's travel in dioptres, or None if it has no motor."""

    def close(self) -> None: ...


def glimpse_of(picture: Picture, width_px: int = GLIMPSE_WIDTH_PX) -> Image:
    width = min(width_px, picture.width)
    small = picture.resized(width, max(1, round(width * picture.height / picture.width)))
    return cv2.cvtColor(small, cv2.COLOR_BGR2GRAY)

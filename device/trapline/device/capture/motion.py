"""Whether anything on the screen has changed since the last capture."""

import cv2
import numpy as np

from trapline.shared.vision.arrays import Floats, Image

_LEAST_CHANGE = 0.2  # in the logarithm of brightness: about a fifth
_LEAST_AREA = 1 / 20_000  # of the frame: a dozen pixels of a glimpse
_NOISE_FLOOR = 24  # grey levels, so that the darkest corners' noise is no motion


class MotionWatch:
    def __init__(self, region: tuple[float, float, float, float]) -> None:
        self._region = region
        self._reference: Floats | None = None

    def forget(self) -> None:
        """The next glimpse is the one to compare with."""
        self._reference = None

    def sees_change(self, glimpse: Image) -> bool:
        height, width = glimpse.shape
        left, top, right, bottom = self._region
        rows = slice(int(top * height), int(bottom * height) + 1)
        watched = glimpse[rows, int(left * width) : int(right * width) + 1]
        light = np.log(cv2.blur(watched.astype(np.float32), (3, 3)) + _NOISE_FLOOR)
        if self._reference is None:
            self._reference = light
        change = light - self._reference
        change -= np.median(change[::4, ::4])  # a lamp that flickers changes everything alike
        return bool(np.count_nonzero(np.abs(change) > _LEAST_CHANGE) > _LEAST_AREA * glimpse.size)

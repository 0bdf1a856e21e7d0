"""Where a frame differs from the last one, whatever the light did and if the view slid a little."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from trapline.shared.vision.arrays import Floats, Image
from trapline.shared.vision.geometry import ALIGN_PX
from trapline.shared.vision.picture import resize
from trapline.shared.vision.tiling import Window

THUMB_SHRINK = 4
CELL_PX = ALIGN_PX
_FLAT = 176  # relief is brightness over the local background's, with this for 1
_LEAST_CHANGE = 6  # in relief, so about 3%
_KERNEL = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Glance:
    """Reductions of a view, each made once."""

    half: Image
    quarter: Image
    colours: Image  # the quarter, shrunk eight times more
    relief: Image  # the quarter in grey, with uneven light divided out

    @classmethod
    def at(cls, pixels: Image) -> Self:
        half = _shrunk(pixels, 2)
        quarter = _shrunk(half, 2)
        grey = cv2.add(cv2.cvtColor(quarter, cv2.COLOR_BGR2GRAY), (4,))
        eighth = _shrunk(quarter, 2)
        background = cv2.resize(cv2.medianBlur(_shrunk(grey, 4), 5), grey.shape[::-1])
        return cls(half, quarter, _shrunk(eighth, 4), cv2.divide(grey, background, scale=_FLAT))


def _shrunk(pixels: Image, factor: int) -> Image:
    return resize(pixels, max(1, pixels.shape[1] // factor), max(1, pixels.shape[0] // factor))


def signed(relief: Image) -> Floats:
    return relief.astype(np.float32) - _FLAT


def slide_between(before: Image, now: Image) -> tuple[float, float]:
    """How far the whole relief has moved, in its own pixels."""
    # Strong marks that are still in place show, at a tenth of the cost, that nothing has moved.
    a, b = signed(before), signed(now)
    energy = float(np.sqrt(cv2.norm(a, cv2.NORM_L2SQR) * cv2.norm(b, cv2.NORM_L2SQR))) + 1
    if min(now.shape) < 16 or float(np.vdot(a, b)) > 0.9 * energy:
        return 0.0, 0.0
    # Clipping keeps one large insect that moved from outvoting many small things that did not.
    a, b = np.clip(a, -20, 20), np.clip(b, -20, 20)
    (across, down), response = cv2.phaseCorrelate(a, b)
    if not response > 0.08 or np.hypot(across, down) < 0.2:
        return 0.0, 0.0
    gained = np.vdot(slid(a, across, down, 0), b) > 1.05 * np.vdot(a, b)
    return (across, down) if gained else (0.0, 0.0)


def slid(image: Image, across: float, down: float, beyond: float = _FLAT) -> Image:
    if not (across or down):
        return image
    matrix = np.array([[1, 0, across], [0, 1, down]])
    return cv2.warpAffine(image, matrix, image.shape[1::-1], borderValue=(beyond,))


def changed_cells(before: Image, now: Image) -> Image:
    """For each cell of CELL_PX in the view, 255 where the two aligned reliefs differ."""
    # Haze scales every mark alike, so the earlier relief is brought to this one's strength.
    spreads = [cv2.mean(_departure(relief))[0] + 0.3 for relief in (before, now)]
    gain = spreads[1] / spreads[0]
    before = cv2.addWeighted(before, gain, before, 0, _FLAT * (1 - gain))
    excess = cv2.max(_beyond_range(now, before), _beyond_range(before, now))
    noise = cv2.mean(cv2.min(cv2.absdiff(now, before), (_LEAST_CHANGE,)))[0]
    mask = cv2.threshold(excess, max(_LEAST_CHANGE - 1, 3.5 * noise), 255, cv2.THRESH_BINARY)[1]
    step = CELL_PX // THUMB_SHRINK
    return cv2.dilate(mask, np.ones((step, step), np.uint8), anchor=(0, 0))[::step, ::step]


def _departure(relief: Image) -> Image:
    return cv2.convertScaleAbs(relief, beta=-_FLAT)


def _beyond_range(a: Image, b: Image) -> Image:
    """How far `a` strays from `b` nearby, allowing more where `b` has strong marks."""
    slack = cv2.dilate(_departure(b), _KERNEL)
    stray = cv2.max(cv2.subtract(cv2.erode(b, _KERNEL), a), cv2.subtract(a, cv2.dilate(b, _KERNEL)))
    # An insect that lands beside another hides within its range, but not from a plain difference.
    plain = cv2.addWeighted(cv2.absdiff(a, b), 1, slack, -0.6, 0)
    return cv2.max(cv2.addWeighted(stray, 1, slack, -0.2, 0), plain)


def windows_round(cells: Image, width: int, height: int) -> list[Window]:
    """Rectangles that cover the marked cells and the centre of any small insect that they touch."""
    stats = cv2.connectedComponentsWithStats(cv2.dilate(cells, np.ones((3, 3), np.uint8)))[2][1:]
    return [
        Window(
            x * CELL_PX, y * CELL_PX, min((x + w) * CELL_PX, width), min((y + h) * CELL_PX, height)
        )
        for x, y, w, h, _ in stats.tolist()
    ]

"""How plainly a blob's outline shows in each of several views of it."""

from collections.abc import Sequence

import cv2
import numpy as np

from trapline.shared.modes.duct.background import strongest
from trapline.shared.vision.arrays import Image

_NARROW, _WIDE = np.ones((3, 3), np.uint8), np.ones((5, 5), np.uint8)


def steps_across(mask: Image, views: Sequence[Image]) -> list[float]:
    """The difference between the mean colours just inside and just outside."""
    rings = mask - cv2.erode(mask, _WIDE), cv2.dilate(mask, _WIDE) - mask
    means = ([cv2.mean(view, ring) for ring in rings] for view in views)
    return [max(abs(a - b) for a, b in zip(*pair, strict=True)) for pair in means]


def edges_along(mask: Image, views: Sequence[Image]) -> list[float]:
    """The mean strength of edges, whichever way they go."""
    rim = cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, _NARROW)
    edges = (strongest(cv2.morphologyEx(view, cv2.MORPH_GRADIENT, _NARROW)) for view in views)
    return [cv2.mean(edge, rim)[0] for edge in edges]

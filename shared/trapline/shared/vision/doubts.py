"""Checks of doubtful detections, which cost far less than a larger network."""

import cv2
import numpy as np

from trapline.shared.vision import boxes
from trapline.shared.vision.arrays import Floats, Image
from trapline.shared.vision.detections import Detections
from trapline.shared.vision.geometry import STRIDE_PX
from trapline.shared.vision.runtime import Network

LEAST_SCORE, _SURE_SCORE = 0.3, 0.7
_ZOOM, _SIDE_PX, _LONGEST_PX = 1.25, 80, 48
_AT_ONCE = 64
_COLOURED, _COLOURLESS = 140, 45  # saturation, out of 255
_OFF_CARD_TRUST = 0.62


def looked_at_again(network: Network, pixels: Image, found: Detections) -> Detections:
    """Each small, doubtful insect is scored again, enlarged and turned, and gets the mean."""
    scores = found.scores.copy()
    doubtful = (scores >= LEAST_SCORE) & (scores < _SURE_SCORE)
    rows = np.flatnonzero(doubtful & (boxes.lengths(found.boxes) < _LONGEST_PX))
    cells = _SIDE_PX // STRIDE_PX
    middle = slice(cells // 2 - 1, cells // 2 + 1)
    for start in range(0, len(rows), _AT_ONCE):
        some = rows[start : start + _AT_ONCE]
        strip = np.vstack(
            [_enlarged(pixels, centre) for centre in boxes.centres(found.boxes[some])]
        )
        logits = network(strip)[..., 0].reshape(-1, cells, cells)[:, middle, middle].max((1, 2))
        scores[some] = (scores[some] + 1 / (1 + np.exp(-logits))) / 2
    return Detections(found.boxes, scores)


def _enlarged(pixels: Image, centre: Floats) -> Image:
    matrix = np.column_stack([-_ZOOM * np.eye(2), _SIDE_PX / 2 - 1 + _ZOOM * centre])
    return cv2.warpAffine(pixels, matrix, (_SIDE_PX,) * 2, borderMode=cv2.BORDER_REPLICATE)


def distrusted_off_card(pixels: Image, found: Detections) -> Detections:
    """On the grey table or frame round a coloured card, most things are dirt."""
    if not len(found):
        return found
    corners = found.boxes[:, [[0, 1], [2, 1], [0, 3], [2, 3]]].astype(int)
    x, y = np.minimum(corners, np.array(pixels.shape[1::-1]) - 1).T
    off = _saturation(pixels[y, x]).max(0) < _COLOURLESS
    if not off.any() or np.percentile(_saturation(pixels[::16, ::16]), 80) < _COLOURED:
        return found
    return Detections(found.boxes, np.where(off, found.scores * _OFF_CARD_TRUST, found.scores))


def without_limbs(found: Detections, sure_score: float) -> Detections:
    """A large moth's head, antennae and legs each look a little like a small insect."""
    rows = np.flatnonzero(found.scores < sure_score)
    doubtful = found.boxes[rows, None]
    touching = boxes.share_inside(doubtful, found.boxes) > 0.1
    larger = boxes.lengths(found.boxes) > 2.5 * boxes.lengths(doubtful)
    surer = found.scores > found.scores[rows, None]
    return found[np.delete(np.arange(len(found)), rows[(touching & larger & surer).any(1)])]


def _saturation(pixels: Image) -> Image:
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2HSV)[..., 1]

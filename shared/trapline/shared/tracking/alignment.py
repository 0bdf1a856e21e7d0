"""Recognising a card by the pattern of its insects, after it has been knocked or hidden."""

import cv2
import numpy as np

from trapline.shared.vision import boxes
from trapline.shared.vision.arrays import Floats

_MOST_POINTS = 400
_UNMOVED = np.array([[1.0, 0, 0], [0, 1, 0]])


def realignment(old: Floats, new: Floats) -> Floats | None:
    """The 2 × 3 turn, zoom and slide that lays half of the old boxes on new ones, if any does."""
    if not len(old) or 2 * len(new) < len(old):
        return None
    old = old[np.argsort(-boxes.areas(old), kind="stable")[:_MOST_POINTS]]
    if _share_found(old, new) >= 0.5:
        return _UNMOVED
    if len(old) < 6:
        return None  # so few can be laid on almost anything
    # Propose, for each old box, the new ones that are nearest in place and size.
    a, b = boxes.centres(old), boxes.centres(new)
    unlike = np.abs(np.log((boxes.sides(old)[:, None] + 1) / (boxes.sides(new) + 1))).sum(2)
    nearest = np.argsort((np.linalg.norm(a[:, None] - b, axis=2) + 50) * (unlike + 0.1), 1)[:, :3]
    tolerance = 0.3 * float(np.median(boxes.lengths(old)))
    matrix = cv2.estimateAffinePartial2D(
        np.repeat(a, nearest.shape[1], 0), b[nearest.ravel()], ransacReprojThreshold=tolerance
    )[0]
    if matrix is None or not 0.7 < np.hypot(*matrix[0, :2]) < 1.4:
        return None
    found = _share_found(transformed(old, matrix), new)
    return np.asarray(matrix, float) if found >= max(0.5, 5 / len(old)) else None


def transformed(corners: Floats, matrix: Floats) -> Floats:
    centres = boxes.centres(corners) @ matrix[:, :2].T + matrix[:, 2]
    half = boxes.sides(corners) / 2 * np.hypot(*matrix[0, :2])
    return np.hstack([centres - half, centres + half]).astype(np.float32)


def _share_found(old: Floats, new: Floats) -> float:
    return float((boxes.iou(old[:, None], new) > 0.35).any(1).mean())

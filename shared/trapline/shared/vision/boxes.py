"""Geometry on arrays of boxes, each row being left, top, right, bottom."""

import numpy as np

from trapline.shared.vision.arrays import Floats


def from_xywh(boxes: object) -> Floats:
    corners = np.array(boxes, np.float32).reshape(-1, 4)
    corners[:, 2:] += corners[:, :2]
    return corners


def sides(boxes: Floats) -> Floats:
    return boxes[..., 2:] - boxes[..., :2]


def lengths(boxes: Floats) -> Floats:
    result: Floats = np.maximum(boxes[..., 2] - boxes[..., 0], boxes[..., 3] - boxes[..., 1])
    return result


def areas(boxes: Floats) -> Floats:
    result: Floats = (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])
    return result


def centres(boxes: Floats) -> Floats:
    result: Floats = (boxes[..., :2] + boxes[..., 2:]) / 2
    return result


def shared_areas(a: Floats, b: Floats) -> Floats:
    """Row by row; pass `a[:, None]` for every pair."""
    width = np.minimum(a[..., 2], b[..., 2]) - np.maximum(a[..., 0], b[..., 0])
    height = np.minimum(a[..., 3], b[..., 3]) - np.maximum(a[..., 1], b[..., 1])
    shared: Floats = np.maximum(width, 0) * np.maximum(height, 0)
    return shared


def iou(a: Floats, b: Floats) -> Floats:
    """Row by row; pass `a[:, None]` for every pair."""
    shared = shared_areas(a, b)
    result: Floats = shared / np.maximum(areas(a) + areas(b) - shared, 1e-6)
    return result


def share_inside(a: Floats, b: Floats) -> Floats:
    """How much of `a` lies in `b`."""
    return shared_areas(a, b) / np.maximum(areas(a), 1e-6)

"""An insect's outline and crop, cut from the frame when they are wanted."""

import cv2
import numpy as np

from trapline.shared.vision.arrays import Floats, Image
from trapline.shared.vision.picture import encode_jpeg, resize

MAX_CORNERS = 40
CROP_SIDE_PX = 256
_CROP_MARGIN = 0.12
_TRACED_SIDE_PX = 96


def outline_of(pixels: Image, box: Floats) -> Floats:
    """A polygon within `box` round whatever differs from the background beside it."""
    height, width = pixels.shape[:2]
    left, top, right, bottom = _inside(box + np.array([-2, -2, 3, 3]), width, height)
    scale = min(1.0, _TRACED_SIDE_PX / max(right - left, bottom - top))
    size = max(1, round((right - left) * scale)), max(1, round((bottom - top) * scale))
    patch = resize(pixels[top:bottom, left:right], *size)
    rim = np.concatenate([patch[0], patch[-1], patch[:, 0], patch[:, -1]])
    background = np.sort(rim, 0)[len(rim) // 2]
    difference = cv2.cvtColor(
        cv2.absdiff(patch, np.full_like(patch, background)), cv2.COLOR_BGR2GRAY
    )
    # Otsu's level parts the body from the rest; wings and legs are far fainter than that.
    level = cv2.threshold(difference, 0, 255, cv2.THRESH_OTSU)[0]
    mask = cv2.threshold(difference, max(3, 0.35 * level), 255, cv2.THRESH_BINARY)[1]
    reach = 3 + 2 * (max(size) // 24)
    mask = cv2.dilate(mask, np.ones((3, 3), np.uint8))
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (reach, reach))
    mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, disc, borderValue=(0,))
    rims = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if rims:
        traced, tolerance = max(rims, key=cv2.contourArea), 0.7
        while len(corners := cv2.approxPolyDP(traced, tolerance, True)) > MAX_CORNERS:
            tolerance *= 1.4
        if len(corners) >= 3 and cv2.contourArea(corners) > 0.08 * mask.size:
            points: Floats = (corners.reshape(-1, 2) + 0.5) / scale + (left, top)
            return np.clip(points, box[:2], box[2:])
    # Nothing stands out, so the best guess is the oval that fills the box.
    angles = np.arange(8) * np.pi / 4
    oval: Floats = (
        box[:2] + box[2:] + np.stack([np.cos(angles), np.sin(angles)], 1) * (box[2:] - box[:2])
    ) / 2
    return oval


def length_of(outline: Floats) -> float:
    """The greatest distance across it, which unlike a box's side does not depend on its heading."""
    return float(np.linalg.norm(outline[:, None] - outline, axis=2).max())


def crop_of(pixels: Image, box: Floats) -> bytes:
    """A square JPEG of the box with a margin, as far as the frame allows."""
    half = max(box[2] - box[0], box[3] - box[1]) * (0.5 + _CROP_MARGIN)
    centre = (box[:2] + box[2:]) / 2
    left, top, right, bottom = _inside(
        np.hstack([centre - half, centre + half]), *pixels.shape[1::-1]
    )
    scale = min(1.0, CROP_SIDE_PX / max(right - left, bottom - top))
    size = max(1, round((right - left) * scale)), max(1, round((bottom - top) * scale))
    return encode_jpeg(resize(pixels[top:bottom, left:right], *size), 85)


def _inside(box: Floats, width: int, height: int) -> tuple[int, int, int, int]:
    left, top, right, bottom = map(int, box.tolist())
    left, top = min(max(left, 0), width - 1), min(max(top, 0), height - 1)
    return left, top, min(max(right, left + 1), width), min(max(bottom, top + 1), height)

"""How an insect looks, sampled on rings round its centre so that turning it only shifts them."""

import cv2
import numpy as np

from trapline.shared.vision import boxes
from trapline.shared.vision.arrays import Floats, Image

RINGS, SPOKES = 6, 16
# Darkness on the rings, as a share of the background's brightness, and then in B, G and R.
LOOK_SIZE = RINGS * SPOKES + 3
_HARMONICS = 4
_RADII = np.array([0.06, 0.14, 0.23, 0.33, 0.46, 0.66], np.float32)  # in lengths; the last is clear
_ANGLES = np.arange(SPOKES, dtype=np.float32) * (2 * np.pi / SPOKES)
_ACROSS, _DOWN = (np.outer(_RADII, wave(_ANGLES)).ravel() for wave in (np.cos, np.sin))
_COARSE_FROM_PX = 44


def looks_at(half: Image, quarter: Image, corners: Floats) -> Floats:
    """`half` and `quarter` are reductions of the image that the boxes are in."""
    looks = np.zeros((len(corners), LOOK_SIZE), np.float32)
    large = boxes.lengths(corners) >= _COARSE_FROM_PX
    for chosen, pixels, shrink in ((~large, half, 2), (large, quarter, 4)):
        if chosen.any():
            looks[chosen] = _sample(pixels, corners[chosen].astype(np.float32) / shrink)
    return looks


def _sample(pixels: Image, corners: Floats) -> Floats:
    centres, lengths = boxes.centres(corners) - 0.5, boxes.lengths(corners)[:, None]
    x, y = centres[:, :1] + lengths * _ACROSS, centres[:, 1:] + lengths * _DOWN
    colour = cv2.remap(pixels, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    grey = cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY).astype(np.float32) + 4
    background = np.sort(grey[:, -SPOKES:], 1)[:, SPOKES * 5 // 8, None]
    body, surround = (
        cv2.resize(part.astype(np.float32), (1, len(part)), interpolation=cv2.INTER_AREA)[:, 0] + 12
        for part in (colour[:, : 3 * SPOKES], colour[:, -SPOKES:])
    )
    result: Floats = np.clip(np.hstack([1 - grey / background, 1 - body / surround]), -2, 1)
    return result


def correlation(a: Floats, b: Floats) -> Floats:
    """Whether two looks show the same thing in the same pose, however faintly: 1 if so."""
    a, b = _pattern(a), _pattern(b)
    result: Floats = (a * b).sum(1) / np.sqrt((a * a).sum(1) * (b * b).sum(1) + 1e-6)
    return result


def strength(now: Floats, before: Floats) -> Floats:
    """How much of the earlier pattern's contrast is left."""
    now, before = _pattern(now), _pattern(before)
    result: Floats = (now * before).sum(1) / ((before * before).sum(1) + 1e-4)
    return result


def occupancy(now: Floats, before: Floats) -> Floats:
    """Their correlation, unless what is left is too faint to be the same thing."""
    return np.where(strength(now, before) < 0.15, 0, correlation(now, before))


def contrast(looks: Floats) -> Floats:
    result: Floats = _pattern(looks).std(1)
    return result


def colour(looks: Floats) -> Floats:
    return looks[:, -3:].astype(np.float32)


def signature(looks: Floats) -> Floats:
    """What stays the same when an insect turns or the light dims: each ring's harmonics."""
    rings = looks[:, :-3].astype(np.float32).reshape(-1, RINGS, SPOKES)[:, :-1]
    harmonics = np.abs(np.fft.rfft(rings)[..., :_HARMONICS]).reshape(-1, (RINGS - 1) * _HARMONICS)
    size = np.linalg.norm(harmonics, axis=1, keepdims=True) + 1e-3
    return np.hstack([harmonics / size, np.log(size), colour(looks)]).astype(np.float32)


def _pattern(looks: Floats) -> Floats:
    rings = looks[:, :-3].astype(np.float32)
    pattern: Floats = rings - rings.mean(1, keepdims=True)
    return pattern

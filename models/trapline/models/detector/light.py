"""Changes of lamp, weather and lens, applied to training crops."""

import cv2
import numpy as np
from numpy.random import Generator

from trapline.shared.vision.arrays import Image

_FAINTEST_CONTRAST = 22  # grey levels; haze must not erase an insect that is still labelled
_NOISE = np.random.default_rng(0).normal(128, 16, (768, 768, 3)).clip(0, 255).astype(np.uint8)


def relight(crop: Image, random: Generator, lamp_spread: float, blur_share: float) -> Image:
    """`lamp_spread` is how far the colour of the light may stray, as a log ratio per channel."""
    if random.random() < blur_share:
        crop = cv2.GaussianBlur(crop, (0, 0), 0.4 + random.random() ** 2)
    elif random.random() < blur_share / 2:  # phones sharpen
        crop = cv2.addWeighted(crop, 1.7, cv2.blur(crop, (3, 3)), -0.7, 0)
    if random.random() < 0.85:
        crop = _recolour(crop, random, lamp_spread)
    if random.random() < 0.4:
        crop = _shade(crop, random)
    if random.random() < 0.5:
        top, left = random.integers(len(_NOISE) - len(crop), size=2)
        noise, gain = (
            _NOISE[top : top + len(crop), left : left + len(crop)],
            random.random() ** 2 / 3,
        )
        crop = cv2.addWeighted(crop, 1, noise, gain, -128 * gain)
    if random.random() < 0.1:
        encoded = cv2.imencode(
            ".jpg", crop, [cv2.IMWRITE_JPEG_QUALITY, int(random.uniform(35, 90))]
        )
        crop = np.asarray(cv2.imdecode(encoded[1], cv2.IMREAD_COLOR))
    return crop


def burn(crop: Image, random: Generator) -> Image:
    """Overexposure: the screen goes flat, and takes the paler parts of its moths with it."""
    screen = np.percentile(crop[::4, ::4], 60, axis=(0, 1)) + 1
    gains = 255 / screen * random.uniform(0.97, 1.3)
    burnt = cv2.transform(crop, np.diag(gains))
    return cv2.convertScaleAbs(burnt, alpha=random.uniform(0.8, 1))


def _recolour(crop: Image, random: Generator, lamp_spread: float) -> Image:
    mean = np.array(cv2.mean(crop)[:3])
    contrast = mean[1] - float(crop[::2, ::2, 1].min()) + 1
    keep = np.exp(random.normal(0, 0.15))
    if random.random() < 0.22:
        keep = max(random.uniform(0.3, 0.9), min(1, _FAINTEST_CONTRAST / contrast))
    elif contrast < 70:
        keep *= random.uniform(1, 1.8)
    grey = np.tile([0.114, 0.587, 0.299], (3, 1))
    saturation = 0 if random.random() < 0.04 else np.clip(random.normal(0.9, 0.25), 0.2, 1.4)
    mix = grey + saturation * (np.eye(3) - grey)
    if random.random() < 0.06:  # cards also come in blue, and lamps in any colour
        mix = mix[random.permutation(3)]
    gains = np.exp(random.normal(-0.08, 0.25) + random.normal(0, lamp_spread, 3) * (saturation > 0))
    gains *= min(1, 275 / ((mix @ mean * gains).max() + 1))
    mix = gains[:, None] * mix
    return cv2.transform(crop, np.column_stack([keep * mix, (1 - keep) * mix @ mean]))


def _shade(crop: Image, random: Generator) -> Image:
    """Uneven light: a slope, the shadows of leaves, or a flickering lamp's bands."""
    kind = random.random()
    if kind < 0.55:
        field = random.normal(0, 0.15, (3, 3))
    elif kind < 0.85:
        cells = int(random.integers(3, 7))
        blobs = cv2.resize(
            random.normal(0, 1, (cells, cells)), (48, 48), interpolation=cv2.INTER_CUBIC
        )
        field = np.tanh(blobs * random.uniform(1.5, 6)) * random.uniform(0.1, 0.35) - 0.05
    else:
        field = np.sin(np.linspace(0, random.uniform(4, 20), 48))[:, None] * random.uniform(0, 0.1)
    gain = cv2.resize(np.clip(128 * np.exp(field), 0, 255).astype(np.uint8), crop.shape[:2])
    return cv2.multiply(crop, cv2.cvtColor(gain, cv2.COLOR_GRAY2BGR), scale=1 / 128)

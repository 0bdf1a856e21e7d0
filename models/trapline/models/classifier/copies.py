"""Copies of a good photo as a trap would have taken it: small, at any angle, in poor light."""

import zlib

import cv2
import numpy as np

from trapline.models.detector.poses import log_uniform
from trapline.shared.identification.encoder import SIDE_PX, square, views_of
from trapline.shared.vision.arrays import Image
from trapline.shared.vision.picture import encode_jpeg

TRAP_SIDE_PX = 128


def training_views(photo: Image) -> list[list[Image]]:
    """The views of the photo, of a small and turned copy, and one view of a poor copy."""
    random = random_for(photo)
    return [
        views_of([photo]),
        views_of([turned_copy(photo, random)]),
        views_of([poor_copy(photo, random)])[:1],
    ]


def random_for(photo: Image) -> np.random.Generator:
    """Seeded by the photo, so that its copies do not depend on what else is in the folder."""
    return np.random.default_rng(zlib.crc32(photo.tobytes()))


def turned_copy(
    photo: Image, random: np.random.Generator, side_px: int = TRAP_SIDE_PX, zoom: float = 1.0
) -> Image:
    """The corners are filled in several ways, so that a head learns to overlook them."""
    small = square(photo, side_px)
    centre = (side_px - 1) / 2
    turn = cv2.getRotationMatrix2D((centre, centre), random.uniform(0, 360), zoom)
    fills = (cv2.BORDER_REFLECT, cv2.BORDER_REFLECT, cv2.BORDER_REPLICATE, cv2.BORDER_CONSTANT)
    fill, grey = fills[random.integers(len(fills))], float(random.choice([0, 128, 230]))
    turned = cv2.warpAffine(
        small, turn, (side_px, side_px), borderMode=fill, borderValue=(grey, grey, grey)
    )
    return compressed(turned, 88)


def poor_copy(
    photo: Image, random: np.random.Generator, sides_px: tuple[int, int] = (80, SIDE_PX)
) -> Image:
    """Turned and mirrored, framed loosely or tightly, with a colour cast, noise and sharpening."""
    side_px = int(log_uniform(random, *sides_px))
    turned = turned_copy(photo[:, ::-1], random, side_px, zoom=random.uniform(0.72, 1.12))
    light = (turned / np.float32(255)) ** random.uniform(0.7, 1.35)
    light = light * random.uniform(0.8, 1.35) * random.uniform(0.92, 1.08, 3)
    light += random.normal(0, random.uniform(0, 0.02), (side_px, side_px, 1))
    light += random.uniform(-0.7, 1.5) * (light - cv2.GaussianBlur(light, (0, 0), 1.3))
    return compressed((light.clip(0, 1) * 255).astype(np.uint8), int(random.integers(60, 95)))


def compressed(pixels: Image, quality: int) -> Image:
    decoded = cv2.imdecode(np.frombuffer(encode_jpeg(pixels, quality), np.uint8), cv2.IMREAD_COLOR)
    assert decoded is not None
    return decoded

"""The empty simulated duct: its floor, walls, scratches and droppings."""

import math

import cv2
import numpy as np

from trapline.shared.simulation.duct.rigs import Rig
from trapline.shared.vision.arrays import Image


def clean_duct(rig: Rig, seed: int) -> Image:
    random = np.random.default_rng([seed, 0xD0C7])
    size = rig.along_px, rig.across_px
    shade = np.ones(size[::-1], np.float32)
    for cells in (5, 24, 110):
        blotches = random.normal(0, rig.grain / 1.7, (cells, 2 * cells)).astype(np.float32)
        shade += cv2.resize(blotches, size, interpolation=cv2.INTER_CUBIC)
    wall = round(rig.across_px * (1 - rig.bore_share) / 2)
    if wall:
        outside = random.uniform(0.35, 0.9)
        shade[:wall] *= outside
        shade[-wall:] *= outside
    along, across = np.linspace(-1, 1, size[0]), np.linspace(-1, 1, size[1])[:, None]
    shade *= 1 - rig.vignette * ((along - random.uniform(-0.3, 0.3)) ** 2 + across**2) / 2.2
    duct: Image = np.clip(shade[..., None] * np.array(rig.floor, "f4"), 0, 255).astype(np.uint8)
    for _ in range(rig.scratches):
        start = random.uniform(0, 1, 2) * size
        # Most run along the duct, just as an ovipositor does.
        angle = random.normal(0, 0.15 if random.random() < 0.6 else 1.5)
        reach = random.uniform(0.3, 2.0) * rig.body_px
        end = start + reach * np.array([math.cos(angle), math.sin(angle)])
        colour = (np.array(rig.floor) * random.uniform(0.55, 1.35)).tolist()
        thickness = max(1, round(rig.body_px * random.uniform(0.004, 0.018)))
        cv2.line(
            duct,
            start.astype(int).tolist(),
            end.astype(int).tolist(),
            colour,
            thickness,
            cv2.LINE_AA,
        )
    return np.ascontiguousarray(np.rot90(duct, _QUARTER_TURNS[rig.forward]))


_QUARTER_TURNS = {"right": 0, "up": 1, "left": 2, "down": 3}


def in_frame(rig: Rig, along_px: float, across_px: float, heading: float) -> tuple[complex, float]:
    """A place and a heading in the duct, as x + iy and an angle in the frame."""
    turn = (-1j) ** _QUARTER_TURNS[rig.forward]
    from_middle = complex(along_px - rig.along_px / 2, across_px - rig.across_px / 2)
    angle = heading - _QUARTER_TURNS[rig.forward] * math.pi / 2
    return from_middle * turn + complex(rig.width, rig.height) / 2, angle


def soiled(duct: Image, rig: Rig, seed: int, droppings: int) -> Image:
    duct = duct.copy()
    for u, v, size, angle, tone in np.random.default_rng([seed, 0xD1]).random((droppings, 5)):
        across_px = rig.across_px * (0.5 + (v - 0.5) * rig.bore_share)
        place, _ = in_frame(rig, u * rig.along_px, across_px, 0)
        length = rig.body_px * (0.05 + 0.13 * size**2)
        colour = [channel * (0.4 + 0.7 * tone) for channel in rig.body]
        shape = (place.real, place.imag), (length, 0.55 * length), 180 * angle
        cv2.ellipse(duct, shape, colour, cv2.FILLED, cv2.LINE_AA)
    return duct

"""Pasting insects and debris on training crops."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from trapline.models.detector import cutouts
from trapline.models.detector.cutouts import Cutout
from trapline.models.detector.poses import log_uniform, moved_box, random_pose, warped
from trapline.models.detector.recipes import RECIPES
from trapline.shared.records import ModeName
from trapline.shared.simulation.insects import draw_fly, draw_moth, paste
from trapline.shared.vision import boxes
from trapline.shared.vision.arrays import Floats, Image
from trapline.shared.vision.picture import resize

_GIANT_SHARE = 0.05  # of pasted moths, so that a wing or an antenna is not taken for an insect
_DRAWN_INSECTS = 60
_SHORTEST_DEBRIS_PX = 12


class Paster:
    def __init__(self, mode: ModeName, portraits: Sequence[Cutout]) -> None:
        self._mode, self._recipe, self._portraits = mode, RECIPES[mode], list(portraits)
        random = np.random.default_rng(0)
        self._drawn = [
            [Cutout.of_sprite(draw(random, length_px)) for _ in range(_DRAWN_INSECTS)]
            for draw, length_px in ((draw_moth if mode == "moth" else draw_fly, 96), (draw_fly, 64))
        ]
        if mode == "moth":
            self._drawn += 2 * [[cutouts.drawn_crane_fly(random) for _ in range(_DRAWN_INSECTS)]]

    def add_insects(
        self, pixels: Image, found: Floats, own: list[Cutout], random: Generator
    ) -> Floats:
        """Gives the boxes of all insects, old and new."""
        for _ in range(random.integers(1, 6)):
            pools = [pool for pool in (own, self._portraits) if pool]
            if not pools or random.random() < self._recipe.drawn_share:
                pools = self._drawn
            found = np.vstack([found, self._paste(pixels, found, pools, random)])
        return found

    def add_debris(
        self, pixels: Image, found: Floats, debris: list[Cutout], random: Generator
    ) -> None:
        for _ in range(random.integers(1, 6)):
            self._paste(pixels, found, [debris], random, _SHORTEST_DEBRIS_PX)

    def _paste(
        self, pixels: Image, found: Floats, pools: list[list[Cutout]], random: Generator,
        shortest_px: float | None = None,
    ) -> Floats:  # fmt: skip
        """Paste one cut-out and give its box, or no box if it would hide an insect."""
        odds = np.cumsum([len(pool) ** 0.3 for pool in pools])
        pool = pools[int(np.searchsorted(odds, random.random() * odds[-1]))]
        cutout = pool[random.integers(len(pool))]
        own_px = float(boxes.lengths(cutout.label.box))
        shortest, longest = self._recipe.pasted_length_px
        shortest = shortest_px or shortest
        if self._mode == "moth":
            length_px = log_uniform(random, shortest, min(longest, 1.6 * own_px))
            if random.random() < _GIANT_SHARE:
                length_px = own_px * random.uniform(1.6, 3)
        else:  # a midge blown up to a blowfly's size would be a blur
            length_px = float(np.clip(own_px * log_uniform(random, 0.7, 1.35), shortest, longest))
        centre = random.uniform(0, len(pixels), 2)
        if len(found) and random.random() < 0.25:  # touching another
            other = found[random.integers(len(found))]
            apart = 0.4 * (length_px + boxes.lengths(other)) * np.exp(1j * random.uniform(0, 7))
            centre = boxes.centres(other) + np.array([apart.real, apart.imag])
        elif self._mode == "sticky" and random.random() < 0.5:  # on the edge of any print
            spots = random.uniform(0, len(pixels), (8, 2))
            busy = busy_share(pixels, np.hstack([spots - 1, spots + 1]))
            centre = spots[np.abs(busy - 0.4).argmin()]
        sprite, scale = cutout.sprite, length_px / own_px
        matrix = random_pose(random, scale, any_angle=cutout.label.outlined)
        if self._mode == "moth" and random.random() < 0.25:  # slender kinds are few in the photos
            matrix = matrix * random.permutation([1, random.uniform(0.35, 0.8)])
        side_px = int(max(sprite.shape[:2]) * scale * 1.5) + 2
        offset = side_px / 2 - matrix @ boxes.centres(cutout.label.box)
        corner = np.round(centre - side_px / 2)
        box = moved_box(cutout.label, matrix, offset + corner)
        hidden = np.maximum(boxes.share_inside(box, found), boxes.share_inside(found, box))
        if (hidden > 0.4).any():
            return found[:0]
        while scale < 0.55:
            sprite = resize(sprite, max(1, sprite.shape[1] // 2), max(1, sprite.shape[0] // 2))
            matrix, scale = matrix * 2, scale * 2
        sprite = warped(sprite, matrix, offset, side_px, (0, 0, 0, 0))
        left, top = corner.astype(int)
        if self._mode == "moth":
            _cast_shadow(pixels, sprite, left, top, length_px, random)
        paste(pixels, self._vary(sprite, random), left, top)
        return box[None]

    def _vary(self, sprite: Image, random: Generator) -> Image:
        mix = np.eye(4)
        if self._mode == "moth":
            mix[:3] *= np.exp(random.normal(0.1, 0.25) + random.normal(0, 0.08, (3, 1)))
            if random.random() < 0.2:  # pale moths barely differ from the screen
                paleness = random.uniform(0.2, 0.7)
                mix[:3] *= 1 - paleness
                mix[:3, 3] = paleness * random.uniform(0.65, 0.95, 3)
        else:
            mix[:3, 3] = np.sort(random.uniform(0, 0.25, 3)) * random.random()
            mix *= random.uniform(0.7, 1.1)
            if random.random() < self._recipe.blur_share:
                sprite = cv2.GaussianBlur(sprite, (0, 0), random.uniform(0.4, 1.0))
        return cv2.transform(sprite, mix)


def busy_share(pixels: Image, corners: Floats) -> Floats:
    """How much of the ground just outside each box is dark."""
    green = pixels[..., 1]
    sums: Floats = cv2.integral((green < 0.6 * np.median(green[::8, ::8])).astype(np.uint8))
    dark, areas = [], []
    for margin_px in (0, 10):
        grown = corners + np.array([-1, -1, 1, 1]) * margin_px
        x0, y0, x1, y1 = np.clip(grown, 0, green.shape[::-1] * 2).astype(int).T
        dark.append(sums[y1, x1] - sums[y0, x1] - sums[y1, x0] + sums[y0, x0])
        areas.append(boxes.areas(grown))
    share: Floats = (dark[1] - dark[0]) / (areas[1] - areas[0])
    return share


def _cast_shadow(
    pixels: Image, sprite: Image, left: int, top: int, length_px: float, random: Generator
) -> None:
    if random.random() < 0.6:
        blur = 2 + int(length_px * random.uniform(0.02, 0.15))
        shadow = cv2.transform(sprite, np.diag([0, 0, 0, random.uniform(0.1, 0.55)]))
        across, down = (random.normal(0, 0.06, 2) * length_px).astype(int)
        paste(pixels, cv2.blur(shadow, (blur, blur)), left + across, top + down)

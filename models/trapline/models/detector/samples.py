"""An endless, seeded supply of training crops."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from trapline.models.detector import cutouts
from trapline.models.detector.cutouts import Cutout
from trapline.models.detector.light import burn, relight
from trapline.models.detector.recipes import RECIPES
from trapline.models.labels.photo import Label, LabelledPhoto, LabelledSet
from trapline.shared.records import ModeName
from trapline.shared.simulation.insects import draw_fly, draw_moth, paste
from trapline.shared.vision import boxes
from trapline.shared.vision.arrays import Flags, Floats, Image
from trapline.shared.vision.geometry import HANDOVER_PX, PYRAMID_STEP
from trapline.shared.vision.picture import resize

_BATCH_PIXELS = 12 * 160**2
_SMALLEST_PX = 7
_COARSE_SHARE = 0.025
_GIANT_SHARE = 0.05  # of pasted moths, so that a wing or an antenna is not taken for an insect
_DRAWN_INSECTS = 60


@dataclass(frozen=True)
class Sample:
    pixels: Image
    boxes: Floats
    ignored: Floats


@dataclass(frozen=True)
class _Source:
    """A photo at the size at which the detector would see it, and at halves of that."""

    levels: list[Image]
    labels: list[Label]
    boxes: Floats
    ignored: Flags
    outlined: bool
    anchors: Floats  # the insects, and the unmarked things that look most like them
    anchor_odds: Floats  # cumulative
    # Sets differ in how tightly they box and in what they leave out, so cut-outs stay in theirs.
    insects: list[Cutout]
    debris: list[Cutout]


class Sampler:
    def __init__(
        self,
        mode: ModeName,
        sets: Sequence[LabelledSet],
        portraits: Sequence[Cutout] = (),
    ) -> None:
        self._mode, self._recipe = mode, RECIPES[mode]
        self._portraits = list(portraits)
        self._sources: list[_Source] = []
        weights: list[float] = []
        for labelled in sets:
            pool: list[Cutout] = []
            debris: list[Cutout] = []
            sources = [
                self._load(photo, pool, debris, labelled.thorough) for photo in labelled.photos
            ]
            counts = np.array([len(source.boxes) for source in sources])
            # A small set from another kind of trap must not drown in a large one.
            share = np.sqrt(counts + 10)
            weights += list(share / share.sum() * (counts.sum() + 1) ** 0.27)
            self._sources += sources
        self._weights = np.cumsum(weights) / np.sum(weights)
        random = np.random.default_rng(0)
        self._drawn = [
            [Cutout.of_sprite(draw(random, length_px)) for _ in range(_DRAWN_INSECTS)]
            for draw, length_px in ((draw_moth if mode == "moth" else draw_fly, 96), (draw_fly, 64))
        ]
        if mode == "moth":
            self._drawn += 2 * [[cutouts.drawn_crane_fly(random) for _ in range(_DRAWN_INSECTS)]]

    def _load(
        self, photo: LabelledPhoto, pool: list[Cutout], debris: list[Cutout], thorough: bool
    ) -> _Source:
        picture = photo.picture()
        shrink = self._recipe.settings.shrink_for(picture)
        if self._recipe.paste_share:
            lift = cutouts.solid_from_box if self._mode == "moth" else cutouts.silhouette
            for label in cutouts.lone_labels(photo, picture.width, picture.height):
                if boxes.lengths(label.box) >= 24 and (cutout := lift(picture.pixels(), label)):
                    pool.append(cutout)
        unmarked = []
        if self._recipe.debris_share and thorough:
            unmarked = list(cutouts.debris_labels(picture.pixels(), photo))
            debris += filter(None, (cutouts.silhouette(picture.pixels(), u) for u in unmarked))
        levels = [picture.resized(picture.width // shrink, picture.height // shrink)]
        for _ in range(2):
            levels.append(resize(levels[-1], levels[-1].shape[1] // 2, levels[-1].shape[0] // 2))
        labels = [replace(label, points=label.points / shrink) for label in photo.labels]
        every = np.array([label.box for label in labels], np.float32).reshape(-1, 4)
        ignored = np.array([label.ignored for label in labels], bool)
        outlined = all(label.outlined or label.ignored for label in labels)
        unmarked.sort(key=lambda label: -float(boxes.areas(label.box)))
        anchors = np.vstack([every, *(u.box / shrink for u in unmarked[: len(labels) + 20])])
        # Large insects are rare and those among print or other insects are hard: both come oftener.
        odds = boxes.lengths(anchors) ** 0.2 * (
            1 + 6 * _busy_share(levels[0], anchors).clip(0, 0.35)
        )
        return _Source(
            levels, labels, every, ignored, outlined, anchors, odds.cumsum(), pool, debris
        )

    def batch(self, random: Generator, settling: bool = False) -> list[Sample]:
        """While settling, more of the crops are as detection will meet them."""
        plain_share = self._recipe.plain_share * (1.6 if settling else 1)
        count = _BATCH_PIXELS // self._recipe.crop_px**2
        return [self.sample(random, plain_share) for _ in range(count)]

    def sample(self, random: Generator, plain_share: float) -> Sample:
        """`plain_share` of the crops are left as photographed, but for their pose and scale."""
        recipe, side_px = self._recipe, self._recipe.crop_px
        plain = random.random() < plain_share
        source = self._sources[int(np.searchsorted(self._weights, random.random()))]
        if not plain and random.random() < recipe.blank_share:
            pixels = self._blank(random, side_px)
            found = ignored = np.zeros((0, 4))
        else:
            pixels, found, ignored = self._crop(source, random, side_px)
        if not plain:
            pixels, found = self._altered(source, pixels, found, random)
        clipped = np.clip(found, 0, side_px)
        in_view = boxes.areas(clipped) / np.maximum(boxes.areas(found), 1e-6)
        whole = (in_view >= recipe.whole_share) & (boxes.lengths(clipped) >= _SMALLEST_PX)
        unsure = np.concatenate([ignored, clipped[~whole & (in_view > recipe.whole_share - 0.25)]])
        return Sample(pixels, clipped[whole].astype(np.float32), unsure)

    def _altered(
        self, source: _Source, pixels: Image, found: Floats, random: Generator
    ) -> tuple[Image, Floats]:
        recipe, crowded = self._recipe, len(found) > 6
        for draw, chance in recipe.clutter:
            if random.random() < chance:
                before = pixels.copy()
                draw(pixels, random)
                for left, top, right, bottom in np.clip(found, 0, None).astype(int):
                    patch = np.s_[top:bottom, left:right]
                    if (
                        np.abs(pixels[patch] - before[patch].astype(np.int16)).sum()
                        > 12 * pixels[patch].size
                    ):
                        pixels = before  # it would hide a labelled insect
                        break
        if not crowded and random.random() < recipe.paste_share:
            for _ in range(random.integers(1, 6)):
                pools = [pool for pool in (source.insects, self._portraits) if pool]
                if not pools or random.random() < recipe.drawn_share:
                    pools = self._drawn
                found = np.vstack([found, self._paste(pixels, found, pools, random)])
        if not crowded and source.debris and random.random() < recipe.debris_share:
            for _ in range(random.integers(1, 6)):
                self._paste(pixels, found, [source.debris], random, shortest_px=12)
        if random.random() < recipe.burnt_share:
            pixels = burn(pixels, random)
        return relight(pixels, random, recipe.lamp_spread, recipe.blur_share), found

    def _crop(
        self, source: _Source, random: Generator, side_px: int
    ) -> tuple[Image, Floats, Floats]:
        scale = _log_uniform(random, *self._recipe.scale_range)
        if random.random() < _COARSE_SHARE:
            scale /= PYRAMID_STEP
        height, width = source.levels[0].shape[:2]
        centre = random.random(2) * (width, height)
        if len(source.anchors) and random.random() < 0.88:
            odds = source.anchor_odds
            chosen = source.anchors[np.searchsorted(odds, random.random() * odds[-1])]
            scale = min(scale, 1.4 * HANDOVER_PX / float(boxes.lengths(chosen)))
            slack = max(side_px / scale - float(boxes.lengths(chosen)), 20) / 2
            centre = boxes.centres(chosen) + random.uniform(-slack, slack, 2)
        reach = np.minimum(side_px / scale, (width, height)) / 2
        centre = np.clip(centre, reach, (width, height) - reach)
        matrix = _pose(random, scale, any_angle=source.outlined)
        offset = side_px / 2 - matrix @ centre
        level = int(np.clip(np.floor(np.log2(1.15 / scale)), 0, len(source.levels) - 1))
        pixels = _warp(source.levels[level], matrix * 2**level, offset, side_px, _edge(source))
        gap = np.abs(boxes.centres(source.boxes) - centre).max(1) - boxes.lengths(source.boxes) / 2
        near = np.flatnonzero(gap < 0.8 * side_px / scale)
        moved = np.array([_box(source.labels[i], matrix, offset) for i in near]).reshape(-1, 4)
        return pixels, moved[~source.ignored[near]], moved[source.ignored[near]]

    def _blank(self, random: Generator, side_px: int) -> Image:
        """A plain card, or a screen of cloth or board."""
        yellow = self._mode == "sticky" and random.random() < 0.75
        colour = np.array([random.uniform(10, 110), 205, 205] if yellow else [205, 205, 205])
        cells = random.integers(2, side_px, 2) if random.random() < 0.6 else (side_px, side_px)
        grain = random.standard_normal(tuple(cells), np.float32) * 9 * random.random() ** 2
        shade = cv2.resize(grain, (side_px, side_px))[..., None]
        blank: Image = (colour * random.uniform(0.7, 1.12) + shade).clip(0, 255).astype(np.uint8)
        return blank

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
            length_px = _log_uniform(random, shortest, min(longest, 1.6 * own_px))
            if random.random() < _GIANT_SHARE:
                length_px = own_px * random.uniform(1.6, 3)
        else:  # a midge blown up to a blowfly's size would be a blur
            length_px = float(np.clip(own_px * _log_uniform(random, 0.7, 1.35), shortest, longest))
        centre = random.uniform(0, len(pixels), 2)
        if len(found) and random.random() < 0.25:  # touching another
            other = found[random.integers(len(found))]
            apart = 0.4 * (length_px + boxes.lengths(other)) * np.exp(1j * random.uniform(0, 7))
            centre = boxes.centres(other) + np.array([apart.real, apart.imag])
        elif (
            self._mode == "sticky" and random.random() < 0.5
        ):  # on the edge of print, if any is near
            spots = random.uniform(0, len(pixels), (8, 2))
            busy = _busy_share(pixels, np.hstack([spots - 1, spots + 1]))
            centre = spots[np.abs(busy - 0.4).argmin()]
        sprite, scale = cutout.sprite, length_px / own_px
        matrix = _pose(random, scale, any_angle=cutout.label.outlined)
        if self._mode == "moth" and random.random() < 0.25:  # slender kinds are few in the photos
            matrix = matrix * random.permutation([1, random.uniform(0.35, 0.8)])
        side_px = int(max(sprite.shape[:2]) * scale * 1.5) + 2
        offset = side_px / 2 - matrix @ boxes.centres(cutout.label.box)
        corner = np.round(centre - side_px / 2)
        box = _box(cutout.label, matrix, offset + corner)
        hidden = np.maximum(boxes.share_inside(box, found), boxes.share_inside(found, box))
        if (hidden > 0.4).any():
            return found[:0]
        while scale < 0.55:
            sprite = resize(sprite, max(1, sprite.shape[1] // 2), max(1, sprite.shape[0] // 2))
            matrix, scale = matrix * 2, scale * 2
        sprite = _warp(sprite, matrix, offset, side_px, (0, 0, 0, 0))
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


def _busy_share(pixels: Image, corners: Floats) -> Floats:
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


def _pose(random: Generator, scale: float, any_angle: bool) -> Floats:
    """A box is no longer tight once turned, so only outlines may turn by any angle."""
    angle = random.uniform(0, 2 * np.pi) if any_angle else random.integers(4) * np.pi / 2
    stretch = np.exp(random.normal(0, 0.07))
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    pose: Floats = turn * np.array([stretch * random.choice([-1, 1]), 1 / stretch]) * scale
    return pose


def _warp(
    pixels: Image, matrix: Floats, offset: Floats, side_px: int, beyond: Sequence[float]
) -> Image:
    # Labels count from pixel edges, OpenCV from pixel centres.
    affine = np.column_stack([matrix, offset + matrix.sum(1) / 2 - 0.5])
    return cv2.warpAffine(pixels, affine, (side_px, side_px), borderValue=beyond)


def _edge(source: _Source) -> Sequence[float]:
    return [float(value) for value in source.levels[-1][0, ::16].mean(0)]


def _box(label: Label, matrix: Floats, offset: Floats) -> Floats:
    return Label(label.points @ matrix.T + offset).box


def _log_uniform(random: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** random.random())

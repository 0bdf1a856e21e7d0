"""An endless, seeded supply of training crops."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from trapline.models.detector import cutouts
from trapline.models.detector.cutouts import Cutout
from trapline.models.detector.light import burn, relight
from trapline.models.detector.pasting import Paster, busy_share
from trapline.models.detector.poses import log_uniform, moved_box, random_pose, warped
from trapline.models.detector.recipes import RECIPES
from trapline.models.labels.photo import Label, LabelledPhoto, LabelledSet
from trapline.shared.records import ModeName
from trapline.shared.vision import boxes
from trapline.shared.vision.arrays import Flags, Floats, Image
from trapline.shared.vision.geometry import HANDOVER_PX, PYRAMID_STEP
from trapline.shared.vision.picture import resize

_BATCH_PIXELS = 12 * 160**2
_SMALLEST_PX = 7
_COARSE_SHARE = 0.025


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
        self._paster = Paster(mode, portraits)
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
            1 + 6 * busy_share(levels[0], anchors).clip(0, 0.35)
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
            found = self._paster.add_insects(pixels, found, source.insects, random)
        if not crowded and source.debris and random.random() < recipe.debris_share:
            self._paster.add_debris(pixels, found, source.debris, random)
        if random.random() < recipe.burnt_share:
            pixels = burn(pixels, random)
        return relight(pixels, random, recipe.lamp_spread, recipe.blur_share), found

    def _crop(
        self, source: _Source, random: Generator, side_px: int
    ) -> tuple[Image, Floats, Floats]:
        scale = log_uniform(random, *self._recipe.scale_range)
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
        matrix = random_pose(random, scale, any_angle=source.outlined)
        offset = side_px / 2 - matrix @ centre
        level = int(np.clip(np.floor(np.log2(1.15 / scale)), 0, len(source.levels) - 1))
        pixels = warped(source.levels[level], matrix * 2**level, offset, side_px, _edge(source))
        gap = np.abs(boxes.centres(source.boxes) - centre).max(1) - boxes.lengths(source.boxes) / 2
        near = np.flatnonzero(gap < 0.8 * side_px / scale)
        moved = np.array([moved_box(source.labels[i], matrix, offset) for i in near]).reshape(-1, 4)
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


def _edge(source: _Source) -> Sequence[float]:
    return [float(value) for value in source.levels[-1][0, ::16].mean(0)]

"""Composited pairs of frames: an insect is not where it was, and something new lies nearby."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from trapline.models.detector.light import relight
from trapline.models.matcher.lifting import LiftedCard
from trapline.shared.tracking import matcher
from trapline.shared.vision import boxes, looks
from trapline.shared.vision.arrays import Flags, Floats, Image
from trapline.shared.vision.picture import resize

_PATCH_PX = 128
_LONGEST_PX = 70
# How the old insect came to be missed: it crawled, it escaped, or the detector overlooked it.
_CRAWLED, _ESCAPED = 0.4, 0.2


@dataclass(frozen=True)
class Pairs:
    geometry: Floats
    appearance: Floats
    occupied: Floats
    same: Flags
    overlooked: Flags


def make_pairs(cards: Sequence[LiftedCard], count: int, random: Generator) -> Pairs:
    usable = [
        (card, insects)
        for card in cards
        if len(insects := [i for i in card.insects if max(i.shade.shape) <= _LONGEST_PX]) > 1
    ]
    middle = np.full(2, _PATCH_PX / 2)
    rows = []
    for _ in range(count):
        card, insects = usable[random.integers(len(usable))]
        old, other = (insects[i] for i in random.choice(len(insects), 2, replace=False))
        fate = random.random()
        same, overlooked = fate < _CRAWLED, fate > _CRAWLED + _ESCAPED
        turn, gap_s = (
            random.uniform(0, 2 * np.pi),
            1200 * 36 ** (random.random() ** (4 if same else 1)),
        )
        before = _patch(card, random)
        after, elsewhere = before.copy(), _patch(card, random)
        old.put(before, middle, turn)
        if overlooked:
            old.put(after, middle, turn + random.normal(0, 0.05), random.uniform(0.5, 1))
        new = old if same else other
        new_turn = turn + random.normal(0, 1) if same else random.uniform(0, 2 * np.pi)
        new.put(elsewhere, middle, new_turn, random.uniform(0.8, 1.1))
        old_box, new_box = (
            _as_detected(box, random) for box in (old.box(middle, turn), new.box(middle, new_turn))
        )
        old_look = _look(before, old_box, random)
        # A crawl is mostly short; a stranger lands anywhere within reach.
        lengths = (
            0.4 * 15 ** random.random() if same else matcher.REACH_LENGTHS * random.random() ** 0.5
        )
        moved = new_box + np.array([1, 0, 1, 0]) * lengths * boxes.lengths(old_box)
        rows.append((
            matcher.geometry_of(old_box, moved, np.array([gap_s])),
            matcher.appearance_of(old_look, _look(elsewhere, new_box, random)),
            looks.occupancy(_look(after, old_box, random), old_look),
            [same],
            [overlooked],
        ))  # fmt: skip
    return Pairs(*(np.concatenate(column) for column in zip(*rows, strict=True)))


def _patch(card: LiftedCard, random: Generator) -> Image:
    top, left = random.integers(np.array(card.bare.shape[:2]) - _PATCH_PX)
    return card.bare[top : top + _PATCH_PX, left : left + _PATCH_PX].copy()


def _as_detected(box: Floats, random: Generator) -> Floats:
    jittered: Floats = box + random.normal(0, 0.06, 4) * np.tile(boxes.sides(box), 2)
    return jittered[None]


def _look(pixels: Image, box: Floats, random: Generator) -> Floats:
    if random.random() < 0.25:
        pixels = relight(pixels, random, lamp_spread=0.06, blur_share=0.1)
    half = resize(pixels, _PATCH_PX // 2, _PATCH_PX // 2)
    return looks.looks_at(half, resize(half, _PATCH_PX // 4, _PATCH_PX // 4), box)

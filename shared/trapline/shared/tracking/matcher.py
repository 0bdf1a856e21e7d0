"""Sticky Pi's matcher in small: the chance that a detection is a track's insect, moved."""

from typing import Self

import numpy as np
from msgspec import Struct

from trapline.shared.bundle import Bundle
from trapline.shared.vision import boxes, looks
from trapline.shared.vision.arrays import Floats

BUNDLE_KIND, BUNDLE_NAME = "matcher", "sticky-matcher"
REACH_LENGTHS = 8  # the furthest move that is considered


class Logistic(Struct, frozen=True):
    weights: list[float]
    bias: float

    def logit(self, inputs: Floats) -> Floats:
        result: Floats = inputs @ np.array(self.weights, np.float32) + self.bias
        return result


class Matcher(Struct, frozen=True):
    similarity: Logistic  # on the difference between two signatures
    seeing: Logistic  # on geometry, similarity, and whether the old place is still occupied
    blind: Logistic  # on geometry alone, for boxes that come without pixels

    @classmethod
    def bundled(cls) -> Self:
        return Bundle.load(BUNDLE_NAME, BUNDLE_KIND).settings(cls)

    def chance(self, geometry: Floats, appearance: Floats | None, occupied: Floats) -> Floats:
        if appearance is None:
            logit = self.blind.logit(geometry)
        else:
            inputs = seeing_inputs(geometry, self.similarity.logit(appearance), occupied)
            logit = self.seeing.logit(inputs)
        result: Floats = 1 / (1 + np.exp(-np.clip(logit, -30, 30)))
        return result


def geometry_of(old: Floats, new: Floats, gap_s: Floats) -> Floats:
    """Distance in body lengths, the ratio of sizes and the time apart, each as a logarithm."""
    old_size, new_size = (np.hypot(*boxes.sides(corners).T) + 1e-3 for corners in (old, new))
    distance = np.hypot(*(boxes.centres(old) - boxes.centres(new)).T)
    return np.column_stack(
        [np.log1p(distance / old_size), np.abs(np.log(old_size / new_size)), np.log1p(gap_s / 1200)]
    )


def appearance_of(old_looks: Floats, new_looks: Floats) -> Floats:
    result: Floats = np.abs(looks.signature(old_looks) - looks.signature(new_looks))
    return result


def seeing_inputs(geometry: Floats, similarity: Floats, occupied: Floats) -> Floats:
    # Only a high correlation says that a place is occupied: an empty one gives any low value.
    return np.column_stack([geometry, similarity, np.clip(occupied, 0, 1) ** 4])

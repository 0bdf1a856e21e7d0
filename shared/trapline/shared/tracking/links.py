"""Candidate links between tracks and detections, and the best choice among them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import lap
import numpy as np

from trapline.shared.vision.arrays import Floats, Integers

COST_LIMIT = 1.0  # a link that costs this much is no better than leaving both ends free


@dataclass(frozen=True)
class Links:
    tracks: Integers
    detections: Integers
    costs: Floats

    @classmethod
    def of_matrix(cls, costs: Floats) -> Self:
        """From a cost for every track (row) and detection (column)."""
        tracks, detections = np.nonzero(costs < COST_LIMIT)
        return cls(tracks, detections, costs[tracks, detections])

    @classmethod
    def joined(cls, parts: Sequence["Links"]) -> Self:
        return cls(
            np.concatenate([part.tracks for part in parts]),
            np.concatenate([part.detections for part in parts]),
            np.concatenate([part.costs for part in parts]),
        )

    def best(self) -> tuple[Integers, Integers]:
        """The optimal assignment. Dear links are cut first, so that none displaces a good one."""
        cheap = self.costs < COST_LIMIT
        tracks, detections, costs = self.tracks[cheap], self.detections[cheap], self.costs[cheap]
        # Most links have no rival, and the solver's time grows with the square of the rest.
        free = (np.bincount(tracks)[tracks] == 1) & (np.bincount(detections)[detections] == 1)
        if free.all():
            return tracks, detections
        rivals, rows = np.unique(tracks[~free], return_inverse=True)
        prizes, columns = np.unique(detections[~free], return_inverse=True)
        matrix = np.full((len(rivals), len(prizes)), 1e6)
        np.minimum.at(matrix, (rows, columns), costs[~free])
        won = lap.lapjv(matrix, extend_cost=True, cost_limit=COST_LIMIT)[1]
        return (
            np.concatenate([tracks[free], rivals[won >= 0]]),
            np.concatenate([detections[free], prizes[won[won >= 0]]]),
        )


def pairs_within(a: Floats, reach: Floats, b: Floats) -> tuple[Integers, Integers]:
    """Indices of the points of `a` and `b` that lie within the former's reach along both axes."""
    order = np.argsort(b[:, 0], kind="stable")
    sorted_x = b[order, 0]
    first = np.searchsorted(sorted_x, a[:, 0] - reach)
    counts = np.searchsorted(sorted_x, a[:, 0] + reach, "right") - first
    i = np.repeat(np.arange(len(a)), counts)
    j = order[np.arange(len(i)) + np.repeat(first - (np.cumsum(counts) - counts), counts)]
    near = np.abs(a[i, 1] - b[j, 1]) <= reach[i]
    return i[near], j[near]

"""Scoring detections against labels, as COCO matches them at IoU 0.5."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from trapline.models.labels.photo import LabelledPhoto
from trapline.shared.vision import boxes
from trapline.shared.vision.arrays import Floats
from trapline.shared.vision.detections import Detections

MATCH_IOU = 0.5


@dataclass(frozen=True)
class Tally:
    """The scores of the right and the wrong detections, from which any threshold can be judged."""

    right: Floats
    wrong: Floats
    insects: int
    photos: int = 1

    @classmethod
    def of_photo(
        cls, photo: LabelledPhoto, found: Detections, unjudged_below_px: float = 0
    ) -> Self:
        found = found[np.argsort(-found.scores, kind="stable")]
        truth = photo.boxes()
        overlaps = boxes.iou(found.boxes[:, None], truth)
        right = np.zeros(len(found), bool)
        for index, row in enumerate(overlaps):
            if len(row) and row.max() >= MATCH_IOU:
                right[index] = True
                overlaps[:, row.argmax()] = 0
        excused = (boxes.share_inside(found.boxes[:, None], photo.boxes(ignored=True)) >= 0.5).any(
            1
        )
        excused |= boxes.lengths(found.boxes) < unjudged_below_px
        return cls(found.scores[right], found.scores[~right & ~excused], len(truth))

    @classmethod
    def total(cls, tallies: Iterable["Tally"]) -> Self:
        parts = [Tally(np.zeros(0), np.zeros(0), 0, 0), *tallies]
        return cls(
            np.concatenate([part.right for part in parts]),
            np.concatenate([part.wrong for part in parts]),
            sum(part.insects for part in parts),
            sum(part.photos for part in parts),
        )

    def at(self, threshold: float) -> dict[str, float]:
        right, wrong = int((self.right >= threshold).sum()), int((self.wrong >= threshold).sum())
        return {
            "photos": self.photos,
            "insects": self.insects,
            "found": right,
            "false": wrong,
            "precision": right / max(right + wrong, 1),
            "recall": right / max(self.insects, 1),
            "f1": 2 * right / max(right + wrong + self.insects, 1),
        }

    def best_threshold(self) -> float:
        """The middle of the range in which F1 is near its best: the very best would be noise."""
        candidates = np.arange(20, 81) / 100
        f1 = np.array([self.at(threshold)["f1"] for threshold in candidates])
        return round(float(np.median(candidates[f1 >= f1.max() - 0.005])), 2)

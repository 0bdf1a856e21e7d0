"""Scoring detections against labels, as COCO matches them at IoU 0.5."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from trapline.models.labels.photo import LabelledPhoto
from trapline.shared.vision import boxes
from trapline.shared.vision.arrays import Floats
from trapline.shared.vision.detections import Detections
from trapline.shared.vision.detector import Detector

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


@dataclass(frozen=True)
class Trial:
    """Labelled photos to score a detector on."""

    name: str
    photos: Sequence[LabelledPhoto]
    # Where the labellers left small insects out, a smaller box that matches none is not judged.
    unjudged_below_px: float = 0
    unjudged_below_share: float = 0  # of the frame's width

    def tally(self, detector: Detector, threshold: float) -> Tally:
        return Tally.total(self._tally_of(photo, detector, threshold) for photo in self.photos)

    def run(self, detector: Detector) -> dict[str, Any]:
        return {"set": self.name, **self.tally(detector, detector.threshold).at(detector.threshold)}

    @staticmethod
    def best_threshold(trials: Sequence["Trial"], detector: Detector) -> float:
        """The middle of the range in which mean F1 is near its best: the very best is noise."""
        candidates = np.arange(30, 76) / 100
        tallies = [trial.tally(detector, candidates[0]) for trial in trials]
        f1 = np.array([np.mean([t.at(c)["f1"] for t in tallies]) for c in candidates])
        return round(float(np.median(candidates[f1 >= f1.max() - 0.01])), 2)

    def _tally_of(self, photo: LabelledPhoto, detector: Detector, threshold: float) -> Tally:
        picture = photo.picture()
        least_px = max(self.unjudged_below_px, self.unjudged_below_share * picture.width)
        return Tally.of_photo(photo, detector.detect(picture, threshold), least_px)


def score_table(rows: Sequence[Mapping[str, Any]]) -> str:
    """In Markdown. Ratios mean nothing for photos with no insects."""

    def cell(value: object, row: Mapping[str, Any]) -> str:
        if isinstance(value, float):
            return f"{value:.3f}" if row["insects"] else ""
        return str(value)

    lines = [list(rows[0]), ["---"] * len(rows[0])]
    lines += [[cell(value, row) for value in row.values()] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)

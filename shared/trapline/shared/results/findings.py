"""The insects in one photo, with their outlines, as COCO annotations or drawn on the photo."""

from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np

from trapline.shared.vision import boxes
from trapline.shared.vision.arrays import Floats
from trapline.shared.vision.detections import Detections
from trapline.shared.vision.detector import Detector
from trapline.shared.vision.outline import length_of, outline_of
from trapline.shared.vision.picture import Picture, encode_jpeg

CATEGORY = {"id": 1, "name": "insect"}
_OUTLINE_COLOUR, _BOX_COLOUR = (200, 0, 230), (255, 140, 0)


@dataclass(frozen=True)
class Findings:
    width: int
    height: int
    found: Detections
    outlines: list[Floats]

    @classmethod
    def of(cls, picture: Picture, detector: Detector) -> Self:
        view, found = detector.survey(picture, detector.view(picture), detector.threshold)
        outlines = [view.points_to_frame(outline_of(view.pixels, box)) for box in found.boxes]
        return cls(picture.width, picture.height, view.to_frame(found), outlines)

    def annotations(self, px_per_mm: float | None) -> list[dict[str, Any]]:
        corners = self.found.boxes.astype(float)
        rectangles = np.hstack([corners[:, :2], boxes.sides(corners)]).round(1).tolist()
        return [
            {
                "category_id": CATEGORY["id"],
                "bbox": rectangle,
                "score": round(score, 3),
                "segmentation": [outline.astype(float).round(1).ravel().tolist()],
                "area": round(cv2.contourArea(outline.astype(np.float32)), 1),
                "iscrowd": 0,
                **({"length_mm": round(length_of(outline) / px_per_mm, 1)} if px_per_mm else {}),
            }
            for rectangle, score, outline in zip(
                rectangles, self.found.scores.tolist(), self.outlines, strict=True
            )
        ]

    def drawn_on(self, picture: Picture) -> bytes:
        pixels = picture.pixels().copy()
        line_px = max(1, max(self.width, self.height) // 1200)
        for left, top, right, bottom in self.found.boxes.round().astype(int).tolist():
            cv2.rectangle(pixels, (left, top), (right, bottom), _BOX_COLOUR, line_px)
        rims = [outline.round().astype(np.int32) for outline in self.outlines]
        cv2.polylines(pixels, rims, True, _OUTLINE_COLOUR, line_px, cv2.LINE_AA)
        return encode_jpeg(pixels)

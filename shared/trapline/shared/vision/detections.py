"""What was found in one frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from trapline.shared.vision.arrays import Flags, Floats, Integers


@dataclass(frozen=True)
class Detections:
    boxes: Floats  # left, top, right, bottom
    scores: Floats

    @classmethod
    def none(cls) -> Self:
        return cls(np.zeros((0, 4), np.float32), np.zeros(0, np.float32))

    @classmethod
    def joined(cls, parts: Sequence["Detections"]) -> Self:
        parts = [cls.none(), *parts]
        return cls(
            np.concatenate([p.boxes for p in parts]), np.concatenate([p.scores for p in parts])
        )

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, chosen: Flags | Integers) -> "Detections":
        return Detections(self.boxes[chosen], self.scores[chosen])

    def scaled(self, factor: float) -> "Detections":
        return Detections(self.boxes * np.float32(factor), self.scores)

    def moved(self, across: float, down: float) -> "Detections":
        return Detections(self.boxes + np.array([across, down] * 2, np.float32), self.scores)

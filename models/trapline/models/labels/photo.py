"""A photo and what is marked on it."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from trapline.shared.vision.arrays import Floats
from trapline.shared.vision.picture import EncodedPicture, Picture


@dataclass(frozen=True)
class Label:
    """Points on an insect's rim, in the upright photo: its outline or its box's corners."""

    points: Floats
    outlined: bool = False
    ignored: bool = False  # a detection here is neither right nor wrong

    @classmethod
    def of_box(
        cls, left: float, top: float, right: float, bottom: float, ignored: bool = False
    ) -> "Label":
        corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
        return cls(np.array(corners, np.float32), ignored=ignored)

    @property
    def box(self) -> Floats:
        return np.concatenate([self.points.min(0), self.points.max(0)])


@dataclass(frozen=True)
class LabelledPhoto:
    path: Path
    labels: list[Label] = field(default_factory=list)
    embedded: bytes | None = None  # the photo, where `path` is a drawing that holds it

    def picture(self) -> EncodedPicture:
        return EncodedPicture(self.embedded) if self.embedded else Picture.open(self.path)

    def boxes(self, ignored: bool = False) -> Floats:
        chosen = [label.box for label in self.labels if label.ignored == ignored]
        return np.array(chosen, np.float32).reshape(-1, 4)


@dataclass(frozen=True)
class LabelledSet:
    """Photos that were labelled in one manner."""

    photos: list[LabelledPhoto]
    thorough: bool = True  # what is not marked is no insect

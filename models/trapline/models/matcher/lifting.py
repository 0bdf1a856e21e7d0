"""Taking the outlined insects off a photo of a card, so that they can be put back anywhere."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from trapline.models.labels.photo import Label, LabelledPhoto
from trapline.shared.vision import boxes
from trapline.shared.vision.arrays import Floats, Image
from trapline.shared.vision.picture import resize

_MARGIN_PX = 5


@dataclass(frozen=True)
class Insect:
    """Kept as the share of each colour that it takes from the card's light."""

    shade: Floats
    outline: Floats  # from the middle of `shade`
    centre: Floats  # where it was

    def box(self, centre: Floats, turn: float) -> Floats:
        return Label(self.outline @ _turning(turn).T + centre).box

    def put(self, card: Image, centre: Floats, turn: float = 0, strength: float = 1) -> None:
        half = int(np.hypot(*self.shade.shape[:2]) / 2) + 1
        left, top = np.maximum(centre.astype(int) - half, 0)
        under = card[top : top + 2 * half, left : left + 2 * half]
        if under.size:
            matrix = _turning(turn)
            middle = np.array(self.shade.shape[1::-1]) / 2 - 0.5
            affine = np.column_stack([matrix, centre - (left, top) - 0.5 - matrix @ middle])
            shade: Floats = cv2.warpAffine(self.shade, affine, under.shape[1::-1])
            under[:] = np.clip(under * (1 - strength * shade) + 0.5, 0, 255)


@dataclass(frozen=True)
class LiftedCard:
    bare: Image  # with its dirt, and the insects that nobody outlined
    insects: list[Insect]

    @classmethod
    def of(cls, photo: LabelledPhoto, shrink: int) -> Self:
        picture = photo.picture()
        width, height = picture.width // shrink, picture.height // shrink
        pixels = picture.resized(width, height)
        outlines = [label.points / shrink for label in photo.labels]
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * _MARGIN_PX + 1,) * 2)
        owners: Image = np.zeros((height, width), np.uint16)
        for number, outline in enumerate(outlines, 1):
            cv2.fillPoly(owners, [outline.round().astype(np.int32)], number)
        owners = np.where(owners > 0, owners, cv2.dilate(owners, disc))
        covered = (owners > 0).astype(np.uint8)
        small = resize(pixels, width // 4, height // 4)
        holes = cv2.dilate(resize(covered * 255, width // 4, height // 4), np.ones((3, 3)))
        filled = cv2.resize(cv2.inpaint(small, holes, 3, cv2.INPAINT_TELEA), (width, height))
        blend = cv2.blur(covered.astype(np.float32), (5, 5))[..., None]
        bare = (pixels * (1 - blend) + filled * blend + 0.5).astype(np.uint8)
        shade = (1 - (pixels + np.float32(1)) / (bare + np.float32(1))).clip(-0.5, 1)
        insects = []
        for number, outline in enumerate(outlines, 1):
            corners = Label(outline).box + np.array([-1, -1, 1, 1]) * (_MARGIN_PX + 1)
            left, top, right, bottom = np.clip(corners, 0, (width, height) * 2).astype(int)
            patch = np.s_[top:bottom, left:right]
            centre = boxes.centres(np.array([left, top, right, bottom]))
            own = shade[patch] * (owners[patch] == number)[..., None]
            insects.append(Insect(own, outline - centre, centre))
        return cls(bare, insects)


def _turning(angle: float) -> Floats:
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])

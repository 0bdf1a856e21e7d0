"""A cricket's body without its limbs, taken as an ellipse."""

import cmath
import math
from collections.abc import Sequence

import cv2
from msgspec import Struct
from msgspec.structs import replace

from trapline.shared.vision.arrays import Image

Corners = tuple[float, float, float, float]  # left, top, right, bottom


class Body(Struct, frozen=True):
    centre: complex  # x + iy, in pixels
    axis: complex  # of length one; which end is the head is not known
    length: float
    width: float
    alone: bool = True  # neither cut out of a huddle nor only a part

    @classmethod
    def of_mask(cls, mask: Image, corner: complex = 0) -> "Body":
        """The ellipse with the same second moments as the mask."""
        moments = cv2.moments(mask, binaryImage=True)
        count = moments["m00"]
        centre = complex(moments["m10"], moments["m01"]) / count
        spread = (moments["mu20"] + moments["mu02"]) / count + 1 / 6
        stretch = complex(moments["mu20"] - moments["mu02"], 2 * moments["mu11"]) / count
        length, width = (math.sqrt(8 * (spread + sign * abs(stretch))) for sign in (1, -1))
        return cls(corner + centre, cmath.rect(1, cmath.phase(stretch) / 2), length, width)

    @classmethod
    def of_box(cls, corners: Sequence[float]) -> "Body":
        left, top, right, bottom = corners
        across, down = max(right - left, 1.0), max(bottom - top, 1.0)
        centre, axis = complex(left + right, top + bottom) / 2, 1 + 0j if across >= down else 1j
        return cls(centre, axis, max(across, down), min(across, down))

    @property
    def area(self) -> float:
        return math.pi / 4 * self.length * self.width

    @property
    def corners(self) -> Corners:
        x = math.hypot(self.length * self.axis.real, self.width * self.axis.imag) / 2
        y = math.hypot(self.length * self.axis.imag, self.width * self.axis.real) / 2
        return (
            self.centre.real - x,
            self.centre.imag - y,
            self.centre.real + x,
            self.centre.imag + y,
        )

    def scaled(self, factor: float) -> "Body":
        """In an image `factor` times the size. Whole numbers are the middles of pixels."""
        centre = (self.centre + 0.5 + 0.5j) * factor - (0.5 + 0.5j)
        return Body(centre, self.axis, self.length * factor, self.width * factor, self.alone)

    def in_company(self, is_so: bool = True) -> "Body":
        """Marked as cut out of a huddle, or as only a part."""
        return replace(self, alone=not is_so)

    def moved(self, step: complex) -> "Body":
        return replace(self, centre=self.centre + step)

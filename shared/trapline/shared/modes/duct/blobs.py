"""From the pixels that have changed to trunks: bodies without their limbs and shadows."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import cv2
import numpy as np

from trapline.shared.modes.duct.body import Body
from trapline.shared.vision.arrays import Image

_MARGIN_PX = 3
_FAINTEST = 0.25  # of the contrast nearby: shadows and blurred limbs are fainter than a body
_SLIMMEST = 4.9  # length over width: anything longer is two crickets in file
_LIMB_SHARE = 0.35  # of the trunk that it hangs on
_LIMB_REACH = 1.1  # trunks' lengths from its middle: as far as an ovipositor's tip


class Blob(NamedTuple):
    mask: Image
    left: int
    top: int
    area: int
    body: Body

    @classmethod
    def of(cls, mask: Image, left: int, top: int) -> Self:
        return cls(mask, left, top, cv2.countNonZero(mask), Body.of_mask(mask, complex(left, top)))

    @property
    def window(self) -> tuple[slice, slice]:
        rows, columns = self.mask.shape
        return slice(self.top, self.top + rows), slice(self.left, self.left + columns)

    @property
    def is_shapely(self) -> bool:
        return 1.6 < self.body.length / self.body.width < 6.5 and self.area > 0.7 * self.body.area

    def touches(self, body: Body) -> bool:
        place, reach = body.centre - complex(self.left, self.top), round(0.4 * body.width)
        x, y = round(place.real), round(place.imag)
        near = self.mask[max(y - reach, 0) : max(y + reach + 1, 0)]
        return bool(near[:, max(x - reach, 0) : max(x + reach + 1, 0)].any())


def trunks(contrast: Image, changed: Image, usual: Body | None) -> Iterator[Blob]:
    least = max(0.07 * usual.area if usual else 0.0, 8)
    for patch, left, top in _pieces(changed, 2 * least):
        window = slice(top, top + patch.shape[0]), slice(left, left + patch.shape[1])
        own = cv2.bitwise_and(contrast[window], patch)
        reach = 2 * round(0.6 * usual.width if usual else 8) + 1
        nearby = cv2.dilate(own, np.ones((reach, reach), np.uint8))
        solid = cv2.compare(own, cv2.convertScaleAbs(nearby, alpha=_FAINTEST), cv2.CMP_GT)
        depth = cv2.distanceTransform(solid, cv2.DIST_L2, 3)
        girth = min(float(depth.max()), min(patch.shape))
        if girth < max(1.8, 0.2 * usual.width if usual else 0):
            continue
        # An opening by a disc, which distances make as cheap at any radius.
        radius = 0.56 * (min(girth, max(0.5 * usual.width, 0.6 * girth)) if usual else girth)
        outside = cv2.distanceTransform((depth <= radius).view(np.uint8), cv2.DIST_L2, 3)
        trunk = cv2.bitwise_and(solid, solid, mask=(outside <= radius + 0.6).view(np.uint8))
        for mask, x, y in _pieces(trunk, least):
            if max(mask.shape) - 2 * _MARGIN_PX < 22 * girth:  # or it is a wall that has shifted
                yield Blob.of(mask, left + x, top + y)


def mended(blobs: Sequence[Blob], longest: float) -> list[Blob]:
    """Join what markings of the duct's own colour have cut apart, and drop loose limbs."""
    whole: list[Blob] = []
    for blob in sorted(blobs, key=lambda blob: -blob.area):
        is_limb = False
        for index, larger in enumerate(whole):
            apart = abs(blob.body.centre - larger.body.centre)
            is_limb |= (
                blob.area < _LIMB_SHARE * larger.area and apart < _LIMB_REACH * larger.body.length
            )
            if apart > (blob.body.length + larger.body.length) / 2 + 1.2 * larger.body.width:
                continue
            both = _union(blob, larger)
            length, width = both.body.length, both.body.width
            if width < 1.2 * larger.body.width and length < min(_SLIMMEST * width, longest):
                whole[index] = both
                break
        else:
            whole += [] if is_limb else [blob]
    return whole


def _pieces(mask: Image, least_area: float) -> Iterator[tuple[Image, int, int]]:
    for outline in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, width, height = cv2.boundingRect(outline)
        if width * height < least_area:
            continue
        left, top = max(x - _MARGIN_PX, 0), max(y - _MARGIN_PX, 0)
        there = mask[top : y + height + _MARGIN_PX, left : x + width + _MARGIN_PX]
        piece = np.zeros(there.shape, np.uint8)
        cv2.drawContours(piece, [outline], 0, (255,), cv2.FILLED, offset=(-left, -top))
        piece &= there
        if cv2.countNonZero(piece) >= least_area:
            yield piece, left, top


def _union(*blobs: Blob) -> Blob:
    top, left = min(blob.top for blob in blobs), min(blob.left for blob in blobs)
    bottom, right = (max(blob.window[axis].stop for blob in blobs) for axis in (0, 1))
    mask = np.zeros((bottom - top, right - left), np.uint8)
    for blob in blobs:
        mask[blob._replace(left=blob.left - left, top=blob.top - top).window] |= blob.mask
    return Blob.of(mask, left, top)

"""Finds bodies by how they differ from the empty duct, whatever their colour or size."""

import math
from collections.abc import Iterator, Sequence
from typing import Self

import cv2
import numpy as np
from msgspec import Struct, field

from trapline.shared.modes.duct.background import Background, Stillness, is_dark, sampled
from trapline.shared.modes.duct.blobs import Blob, mended, trunks
from trapline.shared.modes.duct.body import Body
from trapline.shared.modes.duct.builds import Builds
from trapline.shared.modes.duct.huddles import separated
from trapline.shared.modes.duct.rims import edges_along, steps_across
from trapline.shared.modes.duct.spotter import Spotter
from trapline.shared.vision.arrays import Image

_FIRST_PIXELS = 480 * 270  # of the working image, until the crickets' size is known
_FIRST_GLANCE_PIXELS = 112 * 63
_MOST_PIXELS = 800 * 450
_BODY_PX = 36  # the length at which limbs fade and bodies stay distinct
_LEAST_AREA = 0.2  # of a usual body: smaller things are droppings, legs and mites
_MOST_AREA = 14.0  # of a usual body: more than this in one piece is light, or a hand
_SHORTEST = 0.028  # of the frame
_MOST_BLOBS = 100
_UPHEAVAL = 0.45  # of the frame: more change than this means that the camera has moved
_PLAIN_STEP, _PLAIN_EDGE = 0.15, 0.1  # of a blob's contrast
_RECHECK_S = 10.0  # an idle duct is still looked at properly this often
_SQUARE = np.ones((3, 3), np.uint8)


class Segmenter(Struct):
    """Works on a small copy of each frame, but takes and gives bodies in the frame's pixels."""

    small: Image
    reduction: float
    background: Background
    builds: Builds = field(default_factory=Builds)
    stillness: Stillness | None = None
    seen_s: float = 0.0

    @classmethod
    def of(cls, pixels: Image) -> Self:
        small = _shrunk(pixels, _reduction_to(pixels, _FIRST_PIXELS))
        return cls(small, pixels.shape[1] / small.shape[1], Background.of(small))

    def is_idle(self, pixels: Image, now_s: float) -> bool:
        still = self.stillness
        return still is not None and now_s - still.since_s < _RECHECK_S and still.holds(pixels)

    def find(
        self, pixels: Image, expected: Sequence[Body], now_s: float, spotter: Spotter | None
    ) -> list[Body] | None:
        """The bodies in a frame, or None if it is too dark to say."""
        self.stillness = None
        small = sampled(pixels, (self.small.shape[1], self.small.shape[0]))
        if is_dark(small):
            return None
        self.small, elapsed_s, self.seen_s = small, now_s - self.seen_s, now_s
        usual = self.builds.usual and self.builds.usual.scaled(1 / self.reduction)
        expected = [body.scaled(1 / self.reduction) for body in expected]
        blobs = self._blobs(usual, expected)
        if blobs is None:
            self.background = Background.of(small)
            return []
        free: Image = np.full(small.shape[:2], 255, np.uint8)
        for blob in blobs:
            free[blob.window] &= cv2.bitwise_not(cv2.dilate(blob.mask, _SQUARE, iterations=3))
        self.background.learn(small, free, elapsed_s)
        self.builds.learn(blobs, self.reduction, small.shape)

        if spotter and blobs:
            cut = spotter.bodies(pixels, blobs, self.reduction, usual)
        else:
            cut = _bodies(blobs, usual, expected)
        bodies = [body.scaled(self.reduction) for body in cut]
        self._rescale(pixels, free)
        if not bodies:
            self._arm_stillness(pixels)
        return bodies

    def absorb(self, body: Body) -> None:
        """Take something that never moves for a part of the duct."""
        left, top, right, bottom = (round(v) for v in body.scaled(1 / self.reduction).corners)
        window = slice(max(top - 3, 0), bottom + 4), slice(max(left - 3, 0), right + 4)
        self.background.model[window] = self.small[window]

    def soiled_share(self) -> float:
        usual = self.builds.usual
        return self.background.soiled_share(usual.length / self.reduction if usual else _BODY_PX)

    def _blobs(self, usual: Body | None, expected: Sequence[Body]) -> list[Blob] | None:
        """None if the view has changed so much that the background must be learned again."""
        before = self.background.threshold
        contrast = self.background.contrast(self.small)
        if self.background.threshold > 2 * before + 8:  # not noise, but light of another shape
            return None
        changed = cv2.threshold(contrast, self.background.threshold, 255, cv2.THRESH_BINARY)[1]
        if cv2.countNonZero(changed) > _UPHEAVAL * changed.size:
            return None
        found = list(trunks(contrast, changed, usual))
        sure = usual if self.builds.is_settled else None
        too_large = _MOST_AREA * sure.area if sure else _UPHEAVAL / 2 * changed.size
        if len(found) > _MOST_BLOBS or any(blob.area > too_large for blob in found):
            return None
        longest = 1.5 * sure.length if sure else math.inf
        blobs = mended(
            [blob for blob in found if self._is_animal(blob, contrast, expected)], longest
        )
        if usual is None:  # until one is measured, only what is shaped like a cricket will do
            shortest = _SHORTEST * max(changed.shape)
            blobs = [blob for blob in blobs if blob.is_shapely and blob.body.length > shortest]
        area = usual.area if usual else max((blob.area for blob in blobs), default=0)
        return [blob for blob in blobs if blob.area >= _LEAST_AREA * area]

    def _is_animal(self, blob: Blob, contrast: Image, expected: Sequence[Body]) -> bool:
        """An animal's outline is in the frame. Where one has left, it is in the background."""
        window, awaited = blob.window, any(map(blob.touches, expected))
        strength = cv2.mean(contrast[window], blob.mask)[0]
        # Noise only just passes the threshold, but so does a cricket in the dark.
        if strength < 1.45 * self.background.threshold and not awaited:
            return False
        views = self.small[window], self.background.expected[window]
        now, before = steps_across(blob.mask, views)
        if now - before > _PLAIN_STEP * strength:
            return True
        if before - now > _PLAIN_STEP * strength and now < before / 2:
            where = cv2.dilate(blob.mask, _SQUARE, iterations=3) > 0
            self.background.model[window][where] = self.small[window][where]
            return False
        # Markings may cancel out, and a patch of light or shade has no outline in either.
        now, before = edges_along(blob.mask, views)
        return awaited or now - before > _PLAIN_EDGE * strength

    def _rescale(self, pixels: Image, free: Image) -> None:
        """Work at whatever size shows these crickets well."""
        if self.builds.usual is None:
            return
        wanted = max(self.builds.usual.length / _BODY_PX, _reduction_to(pixels, _MOST_PIXELS))
        if 0.8 < wanted / self.reduction < 1.25:
            return
        self.small = _shrunk(pixels, wanted)
        size = self.small.shape[1], self.small.shape[0]
        self.reduction = pixels.shape[1] / size[0]
        # Limbs reach well beyond the trunks.
        taken = cv2.dilate(255 - cv2.resize(free, size), np.ones((_BODY_PX + 1,) * 2, np.uint8))
        known = cv2.GaussianBlur(cv2.resize(self.background.expected, size), (3, 3), 0)
        self.background = Background.of(np.where(taken[..., None], known, self.small))

    def _arm_stillness(self, pixels: Image) -> None:
        usual = self.builds.usual
        pitch = usual.width / 3 if usual else _reduction_to(pixels, _FIRST_GLANCE_PIXELS)
        glance = _shrunk(pixels, max(pitch, self.reduction))
        self.stillness = Stillness.of(glance, self.background.threshold, self.seen_s)


def _bodies(blobs: Sequence[Blob], usual: Body | None, expected: Sequence[Body]) -> Iterator[Body]:
    for blob in blobs:
        if usual is None or blob.area < 0.5 * usual.area:
            yield blob.body.in_company(usual is not None)
        else:
            yield from separated(blob, usual, [body for body in expected if blob.touches(body)])


def _reduction_to(pixels: Image, count: int) -> float:
    return max(math.sqrt(pixels.shape[0] * pixels.shape[1] / count), 1.0)


def _shrunk(pixels: Image, reduction: float) -> Image:
    rows, columns = pixels.shape[:2]
    return sampled(pixels, (math.ceil(columns / reduction), math.ceil(rows / reduction)))

"""Finds bodies by how they differ from the empty duct, whatever their colour or size."""

import math
import statistics
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import cv2
import numpy as np
from msgspec import Struct

from trapline.shared.modes.duct.background import Background, Stillness, is_dark, sampled, strongest
from trapline.shared.modes.duct.body import Body
from trapline.shared.modes.duct.huddles import separated
from trapline.shared.vision.arrays import Image

_FIRST_PIXELS = 320 * 180  # of the working image, until the crickets' size is known
_MOST_PIXELS = 640 * 360
_BODY_PX = 36  # the length at which limbs fade and bodies stay distinct
_LEAST_AREA = 0.2  # of a usual body: smaller things are droppings, legs and mites
_UPHEAVAL = 0.45  # of the frame: more change than this means that the camera has moved
_RECHECK_S = 5.0  # an idle duct is still looked at properly this often
_MOST_BUILDS = 151
_SQUARE = np.ones((3, 3), np.uint8)


class Blob(NamedTuple):
    mask: Image
    window: tuple[slice, slice]

    @property
    def corner(self) -> complex:
        return complex(self.window[1].start, self.window[0].start)


class Segmenter(Struct):
    """Works on a small copy of each frame, but takes and gives bodies in the frame's pixels."""

    small: Image
    reduction: float
    background: Background
    stillness: Stillness | None = None
    seen_s: float = 0.0
    known: list[complex] = []  # where the last frame's blobs were
    builds: list[tuple[float, float]] = []  # lengths and widths
    usual: Body | None = None

    @classmethod
    def of(cls, pixels: Image, reduction: float | None = None) -> Self:
        rows, columns = pixels.shape[:2]
        reduction = max(reduction or math.sqrt(rows * columns / _FIRST_PIXELS), 1)
        small = sampled(pixels, (math.ceil(columns / reduction), math.ceil(rows / reduction)))
        return cls(small, columns / small.shape[1], Background.of(small))

    @property
    def _size(self) -> tuple[int, int]:
        return self.small.shape[1], self.small.shape[0]

    def _start(self, pixels: Image, reduction: float) -> None:
        fresh = self.of(pixels, reduction)
        self.small, self.reduction, self.background = fresh.small, fresh.reduction, fresh.background
        self.known = []

    def is_idle(self, pixels: Image, now_s: float) -> bool:
        still = self.stillness
        return still is not None and now_s - still.since_s < _RECHECK_S and still.holds(pixels)

    def find(self, pixels: Image, expected: Sequence[Body], now_s: float) -> list[Body] | None:
        """The bodies in a frame, or None if it is too dark to say."""
        self.stillness = None
        small = sampled(pixels, self._size)
        if is_dark(small):
            return None
        self.small = small
        contrast = self.background.contrast(small)
        changed = cv2.compare(contrast, self.background.threshold, cv2.CMP_GT)  # type: ignore[call-overload]
        if cv2.countNonZero(changed) > _UPHEAVAL * changed.size:
            self._start(pixels, self.reduction)
            return []
        blobs = [blob for blob in self._blobs(contrast, changed) if self._is_animal(blob, contrast)]
        free = np.full_like(changed, 255)
        for blob in blobs:
            free[blob.window] &= cv2.bitwise_not(cv2.dilate(blob.mask, _SQUARE, iterations=2))
        self.background.learn(small, free, now_s - self.seen_s)
        self.seen_s = now_s
        if not blobs:
            self._settle(pixels, now_s)
            return []
        self._learn_build(blobs)
        foreseen = [body.scaled(1 / self.reduction) for body in expected]
        return [body.scaled(self.reduction) for body in self._bodies(blobs, foreseen)]

    def absorb(self, body: Body) -> None:
        """Take something that never moves for a part of the duct."""
        left, top, right, bottom = (round(v) for v in body.scaled(1 / self.reduction).corners)
        where = np.zeros(self.small.shape[:2], np.uint8)
        where[max(top - 3, 0) : bottom + 4, max(left - 3, 0) : right + 4] = 255
        self.background.absorb(self.small, where)

    def soiled_share(self) -> float:
        return self.background.soiled_share(_BODY_PX)

    def _settle(self, pixels: Image, now_s: float) -> None:
        """The duct is empty: the moment to change scale, and to arm the cheap test for idleness."""
        threshold, pitch = self.background.threshold, 2.2 * self.reduction
        if self.usual is not None and len(self.builds) >= 10:
            finest = math.sqrt(pixels.shape[0] * pixels.shape[1] / _MOST_PIXELS)
            wanted = max(self.usual.length / _BODY_PX, finest, 1.0)
            if not 0.8 < wanted / self.reduction < 1.25:
                self._start(pixels, wanted)
            pitch = max(self.usual.width / 3.6, self.reduction)
        size = math.ceil(pixels.shape[1] / pitch), math.ceil(pixels.shape[0] / pitch)
        self.stillness = Stillness.of(pixels, size, threshold, now_s)

    def _blobs(self, contrast: Image, changed: Image) -> Iterator[Blob]:
        usual = self.usual and self.usual.scaled(1 / self.reduction)
        least = max(_LEAST_AREA * usual.area if usual else 0.0, 8)
        for patch in _pieces(changed, least):
            # Shadows and limbs are fainter than the body beside them.
            own = cv2.bitwise_and(contrast[patch.window], patch.mask)
            reach = 2 * round(0.7 * usual.width if usual else 6) + 1
            nearby = cv2.dilate(own, np.ones((reach, reach), np.uint8))
            solid = cv2.compare(own, cv2.convertScaleAbs(nearby, alpha=0.38), cv2.CMP_GT)
            depth = cv2.distanceTransform(solid, cv2.DIST_L2, 3)
            girth = float(depth.max())
            if girth < max(1.8, 0.22 * usual.width if usual else 0):
                continue
            radius = 0.56 * (min(girth, max(0.5 * usual.width, 0.6 * girth)) if usual else girth)
            outside = cv2.distanceTransform((depth <= radius).view(np.uint8), cv2.DIST_L2, 3)
            trunk = cv2.bitwise_and(solid, solid, mask=(outside <= radius + 0.6).view(np.uint8))
            rows, columns = patch.window
            for piece in _pieces(trunk, least if usual else 0.3 * cv2.countNonZero(trunk)):
                if max(piece.mask.shape) - 6 < 22 * girth:
                    yield Blob(piece.mask, _shifted(piece.window, rows.start, columns.start))

    def _is_animal(self, blob: Blob, contrast: Image) -> bool:
        """An animal's outline is in the frame. Where one has left, it is in the background."""
        rim = cv2.morphologyEx(blob.mask, cv2.MORPH_GRADIENT, _SQUARE)
        now, before = (
            cv2.mean(
                strongest(cv2.morphologyEx(image[blob.window], cv2.MORPH_GRADIENT, _SQUARE)), rim
            )[0]
            for image in (self.small, self.background.expected)
        )
        sharpness = (now - before) / cv2.mean(contrast[blob.window], blob.mask)[0]
        if sharpness < -0.08:
            where = np.zeros_like(contrast)
            where[blob.window] = cv2.dilate(blob.mask, _SQUARE, iterations=3)
            self.background.absorb(self.small, where)
        return sharpness > 0.14  # a patch of light or shade has no outline in either

    def _learn_build(self, blobs: Sequence[Blob]) -> None:
        """Most blobs that move and are wholly in view are one cricket, so their median is one."""
        wholes = [Body.of_mask(blob.mask, blob.corner) for blob in blobs]
        for body in wholes:
            if not 1.8 < body.length / body.width < 6.5 or body.area < 0.3 * max(
                b.area for b in wholes
            ):
                continue
            left, top, right, bottom = body.corners
            inside = min(left, top, self._size[0] - right, self._size[1] - bottom) > 1
            steps = [abs(body.centre - centre) for centre in self.known]
            if inside and steps and min(steps) > 0.04 * body.length:
                self.builds.append((body.length * self.reduction, body.width * self.reduction))
        del self.builds[:-_MOST_BUILDS]
        self.known = [body.centre for body in wholes]
        if len(self.builds) >= 5:
            lengths, widths = zip(*self.builds, strict=True)
            self.usual = Body(0j, 1 + 0j, statistics.median(lengths), statistics.median(widths))

    def _bodies(self, blobs: Sequence[Blob], expected: Sequence[Body]) -> Iterator[Body]:
        if self.usual is None:
            yield from (Body.of_mask(blob.mask, blob.corner) for blob in blobs)
            return
        usual = self.usual.scaled(1 / self.reduction)
        for blob in _rejoined(blobs, usual):
            here = [body for body in expected if _lies_on(body, blob)]
            yield from separated(blob.mask, blob.corner, usual, here)


def _pieces(mask: Image, least_area: float) -> Iterator[Blob]:
    for outline in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, width, height = cv2.boundingRect(outline)
        if width * height < least_area:
            continue
        left, top = max(x - 3, 0), max(y - 3, 0)
        window = slice(top, y + height + 3), slice(left, x + width + 3)
        piece = np.zeros_like(mask[window])
        cv2.drawContours(piece, [outline], 0, (255,), cv2.FILLED, offset=(-left, -top))
        piece &= mask[window]
        if cv2.countNonZero(piece) >= least_area:
            yield Blob(piece, window)


def _shifted(window: tuple[slice, slice], down: int, right: int) -> tuple[slice, slice]:
    rows, columns = window
    return (
        slice(rows.start + down, rows.stop + down),
        slice(columns.start + right, columns.stop + right),
    )


def _rejoined(blobs: Sequence[Blob], usual: Body) -> list[Blob]:
    """Mend bodies that a marking or a stain of the duct's own colour has cut in two."""
    blobs = sorted(blobs, key=lambda blob: cv2.countNonZero(blob.mask))
    for index, first in enumerate(blobs):
        if cv2.countNonZero(first.mask) > 0.6 * usual.area:
            break
        for second in blobs[index + 1 :]:
            if abs(first.corner - second.corner) > 1.2 * usual.length:
                continue
            both = _union(first, second)
            body = Body.of_mask(both.mask)
            if (
                body.length < 1.4 * usual.length
                and body.width < 1.25 * usual.width
                and cv2.countNonZero(both.mask) < 1.2 * usual.area
            ):
                return _rejoined(
                    [both, *(b for b in blobs if b is not first and b is not second)], usual
                )
    return blobs


def _union(*blobs: Blob) -> Blob:
    top, left = (min(blob.window[axis].start for blob in blobs) for axis in (0, 1))
    bottom, right = (
        max(b.window[axis].start + b.mask.shape[axis] for b in blobs) for axis in (0, 1)
    )
    mask = np.zeros((bottom - top, right - left), np.uint8)
    for blob in blobs:
        y, x = blob.window[0].start - top, blob.window[1].start - left
        mask[y : y + blob.mask.shape[0], x : x + blob.mask.shape[1]] |= blob.mask
    return Blob(mask, (slice(top, bottom), slice(left, right)))


def _lies_on(body: Body, blob: Blob) -> bool:
    place, reach = body.centre - blob.corner, round(0.4 * body.width)
    x, y = round(place.real), round(place.imag)
    return bool(
        blob.mask[
            max(y - reach, 0) : max(y + reach + 1, 0), max(x - reach, 0) : max(x + reach + 1, 0)
        ].any()
    )

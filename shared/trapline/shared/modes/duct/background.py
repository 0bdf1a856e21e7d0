"""What the empty duct looks like, under whatever light there is now."""

import math
from functools import lru_cache
from typing import NamedTuple, Self

import cv2
import numpy as np
from msgspec import Struct

from trapline.shared.vision.arrays import Floats, Image

_LEARNING_S = 3.3  # a fresh dropping is part of the duct within ten seconds
_LEAST_CONTRAST = 6  # grey levels
_NOISE_MARGIN = 3.6  # times the median difference
_LIGHT_MARGIN = 0.055  # of the duct's brightness, for light that the fit does not follow
_LIGHT_SAMPLES = 600
_DARK = 6  # grey levels
_BAND_LIMIT = 0.16  # of a row's brightness: mains light changes it by less
_STEADYING = np.eye(5, dtype=np.float32) * 1e-3  # keeps the fit of the light solvable


def sampled(pixels: Image, size: tuple[int, int]) -> Image:
    """A small, smoothed copy. It reads only the pixels that it needs, where averaging reads all."""
    if pixels.shape[1] < 3 * size[0]:
        pixels = cv2.blur(pixels, (2, 2)) if pixels.shape[1] > 2.5 * size[0] else pixels
    return cv2.GaussianBlur(cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR), (3, 3), 0)


def strongest(difference: Image) -> Image:
    """The largest of the three channels, so that a difference of hue alone still shows."""
    blue, green, red = cv2.split(difference)
    return cv2.max(cv2.max(blue, green), red)


def is_dark(small: Image) -> bool:
    return max(cv2.mean(small)) < _DARK


class _Grid(NamedTuple):
    """The terms of a smooth gain over an image."""

    stride: int
    by_column: Floats
    by_row: Floats
    terms: Floats  # at each sampled pixel


@lru_cache(4)
def _grid(rows: int, columns: int) -> _Grid:
    stride = max(1, min(round(math.sqrt(rows * columns / _LIGHT_SAMPLES)), rows, columns))
    x, y = np.linspace(-1, 1, columns, dtype="f4"), np.linspace(-1, 1, rows, dtype="f4")
    by_column, by_row = np.stack([np.ones_like(x), x, x * x], axis=1), np.stack([y, y * y], axis=1)
    terms = np.zeros((rows, columns, 5), np.float32)
    terms[..., :3], terms[..., 3:] = by_column, by_row[:, None]
    sampled_terms = terms[stride // 2 :: stride, stride // 2 :: stride].reshape(-1, 5)
    return _Grid(stride, by_column, by_row, sampled_terms)


class Background(Struct):
    model: Floats
    expected: Image  # the empty duct in the light of the last frame compared
    threshold: float = math.inf  # until a frame has been compared
    crowded_rows: list[int] = []  # more cricket than duct, in the last frame

    @classmethod
    def of(cls, small: Image) -> Self:
        return cls(small.astype(np.float32), small)

    def contrast(self, small: Image) -> Image:
        """How far each pixel is from the empty duct."""
        self._relight(small)
        self.expected = cv2.convertScaleAbs(self.model)
        contrast = strongest(cv2.absdiff(small, self.expected))
        few = np.sort(self._sparse(contrast), axis=None)
        noise = few[: len(few) * 3 // 4].mean() * 1.25
        brightness = self._sparse(self.expected).max(axis=2).mean()
        self.threshold = float(
            max(_LEAST_CONTRAST, _NOISE_MARGIN * noise, _LIGHT_MARGIN * brightness)
        )
        return contrast

    def learn(self, small: Image, free: Image, elapsed_s: float) -> None:
        self.crowded_rows = np.flatnonzero(free.mean(axis=1) < 128).tolist()
        cv2.accumulateWeighted(small, self.model, min(elapsed_s, 1.0) / _LEARNING_S, free)

    def soiled_share(self, body_px: float) -> float:
        """How much of the duct is spots and streaks. Walls and shading are too broad to count."""
        grey = cv2.cvtColor(self.expected, cv2.COLOR_BGR2GRAY)
        around = cv2.medianBlur(grey, 2 * round(0.3 * body_px) + 3)
        return float(np.mean(cv2.absdiff(grey, around) > 0.15 * around + _LEAST_CONTRAST))

    def _sparse(self, image: Image) -> Image:
        stride = _grid(*image.shape[:2]).stride
        return image[stride // 2 :: stride, stride // 2 :: stride]

    def _relight(self, small: Image) -> None:
        """Scale the model by a smooth gain, fitted so that crickets carry no weight in it."""
        grid = _grid(*small.shape[:2])
        ratios = np.log((self._sparse(small) + np.float32(1)) / (self._sparse(self.model) + 1))
        ratios = ratios.reshape(-1, 3)
        misfit = ratios - np.sort(ratios, axis=0)[len(ratios) // 2]
        for tolerance in (0.1, 0.04):
            weights = 1 / (1 + (misfit * misfit) @ np.full(3, 1 / (3 * tolerance**2), "f4")) ** 2
            weighted = grid.terms.T * weights
            fit = cv2.solve(weighted @ grid.terms + _STEADYING, weighted @ ratios)[1]
            misfit = ratios - grid.terms @ fit
        by_column = np.exp(grid.by_column @ fit[:3])
        by_row = np.exp(grid.by_row @ fit[3:, 1])
        flat = self.model.reshape(len(small), -1)
        flat *= by_column.reshape(-1)
        # Mains light leaves bands under a rolling shutter, and they move from frame to frame.
        green = slice(None), slice(None, None, grid.stride), 1
        ranked = np.sort((small[green] + np.float32(1)) / (self.model[green] + 1), axis=1)
        low, high = (ranked[:, ranked.shape[1] * eighths // 8] for eighths in (1, 7))
        bands = _densest(ranked, by_row)
        # A duct with its own lamp keeps its light when the room's goes off: whole rows then agree.
        believed = (np.abs(bands / by_row - 1) < _BAND_LIMIT) | (high < (1 + _BAND_LIMIT) * low)
        believed[self.crowded_rows] = False
        flat *= np.where(believed, bands, by_row)[:, None]


def _densest(ranked: Floats, foreseen: Floats) -> Floats:
    """The middle of each sorted row's tightest third. Crickets in file would take its median."""
    third = max(ranked.shape[1] // 3, 1)
    firsts, lasts = ranked[:, : ranked.shape[1] - third + 1], ranked[:, third - 1 :]
    middles = (firsts + lasts) / 2
    looseness = (lasts - firsts) / middles + 0.3 * np.abs(middles / foreseen[:, None] - 1)
    densest: Floats = middles[np.arange(len(ranked)), looseness.argmin(axis=1)]
    return densest


class Stillness(Struct):
    """Tells at a glance that the duct is as empty as it was, so that idle frames cost nothing."""

    empty: Image
    brightness: float
    threshold: float
    since_s: float

    @classmethod
    def of(cls, empty: Image, threshold: float, now_s: float) -> Self:
        return cls(empty, sum(cv2.mean(empty)) + 1, threshold, now_s)

    def holds(self, pixels: Image) -> bool:
        glance = sampled(pixels, (self.empty.shape[1], self.empty.shape[0]))
        gain = (sum(cv2.mean(glance)) + 1) / self.brightness
        difference = cv2.absdiff(glance, cv2.convertScaleAbs(self.empty, alpha=gain))
        return 0.7 < gain < 1.4 and cv2.norm(difference, cv2.NORM_INF) < 1.3 * self.threshold

from datetime import UTC, datetime, timedelta

import cv2
import numpy as np
import pytest

from trapline.shared.frames import Frame
from trapline.shared.pipeline import Pipeline
from trapline.shared.records import Capture, Individual
from trapline.shared.simulation.insects import draw_fly, draw_moth, paste
from trapline.shared.summary import summarise
from trapline.shared.vision.picture import Picture

NOON = datetime(2026, 6, 1, 12, tzinfo=UTC)


class Board:
    """A drawn card or screen with places for insects, each of which is always drawn the same."""

    def __init__(self, mode, seed=0, size=(800, 608)):
        random = np.random.default_rng(seed)
        colour = (45, 205, 222) if mode == "sticky" else (228, 226, 230)
        self.blank = np.clip(colour + random.normal(0, 1.5, (size[1], size[0], 1)), 0, 255)
        self.blank = self.blank.astype(np.uint8)
        grid = np.mgrid[30 : size[0] - 80 : 85, 30 : size[1] - 80 : 85].reshape(2, -1).T
        self.places = (random.permutation(grid) + random.integers(-16, 17, grid.shape)).tolist()
        draw = draw_fly if mode == "sticky" else draw_moth
        self.sprites = [draw(random, random.uniform(36, 50)) for _ in self.places]

    def showing(self, insects, moved=None):
        pixels = self.blank.copy()
        for index in range(insects) if isinstance(insects, int) else insects:
            paste(pixels, self.sprites[index], *(moved or {}).get(index, self.places[index]))
        return pixels


class Series:
    """A pipeline, and the latest of each record that it has given."""

    def __init__(self, mode, every=timedelta(minutes=20), start=NOON):
        self.mode, self.every, self.now = mode, every, start
        self.pipeline, self.records, self.steps = Pipeline(mode), {}, []

    def feed(self, pixels, times=1, **frame):
        for _ in range(times):
            picture = None if pixels is None else Picture(pixels)
            self.keep(self.pipeline.process(Frame(self.now, picture, **frame)))
            self.now += self.every
        return self

    def keep(self, step):
        self.steps.append(step)
        self.records |= {(type(record), record.number): record for record in step.records}

    @property
    def captures(self):
        return [record for record in self.records.values() if isinstance(record, Capture)]

    @property
    def individuals(self):
        return [r for r in self.records.values() if isinstance(r, Individual) and not r.withdrawn]

    @property
    def summary(self):
        return summarise(self.mode, self.captures, self.individuals, UTC)


@pytest.fixture(scope="session")
def board():
    return Board


@pytest.fixture(scope="session")
def series():
    return Series


@pytest.fixture(scope="session")
def spoil():
    def spoilt(pixels, how):
        if how == "dark":
            return cv2.convertScaleAbs(pixels, alpha=0.05)
        if how == "fogged":
            return cv2.convertScaleAbs(cv2.blur(pixels, (15, 15)), alpha=0.15, beta=170)
        if how == "blurred":
            return cv2.GaussianBlur(pixels, (0, 0), 14)
        if how == "overexposed":
            return np.full_like(pixels, 255)
        height, width = pixels.shape[:2]
        centre, axes = (width // 2, height // 2), (width // 3, height // 2)
        return cv2.ellipse(pixels.copy(), centre, axes, 15, 0, 360, (95, 120, 175), -1)

    return spoilt

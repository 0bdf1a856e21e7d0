"""A drawn card or screen that insects visit. A scene's picture depends on the time alone."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from itertools import takewhile, tee
from typing import Protocol

import cv2
import numpy as np

from trapline.shared.records import ModeName
from trapline.shared.simulation.insects import draw_fly, draw_moth, paste
from trapline.shared.vision.arrays import Image

_DAY_S = 86_400
CARD_LIFE_S = 7 * _DAY_S


class Scene(Protocol):
    def render(self, time: datetime) -> Image: ...


@dataclass(frozen=True)
class Visit:
    arrival_s: float  # from the scene's start
    departure_s: float
    left: int
    top: int
    sprite: Image


def scene_for(mode: ModeName, seed: int, start: datetime) -> Scene:
    if mode == "duct":
        from trapline.shared.simulation.duct.scene import DuctScene

        return DuctScene(seed, start)
    return StillScene(mode, seed, start)


class StillScene:
    """Flies gather on a card that is changed weekly; moths come to a screen, rest and leave."""

    def __init__(self, mode: ModeName, seed: int, start: datetime) -> None:
        self._sticky, self._seed, self._start = mode == "sticky", seed, start
        self._period_s = CARD_LIFE_S if self._sticky else _DAY_S
        self.width, self.height = (1296, 972) if self._sticky else (1280, 720)
        random = np.random.default_rng(seed)
        y, x = np.ogrid[-1 : 1 : self.height * 1j, -1 : 1 : self.width * 1j]
        light = (1 - 0.14 * (x * x + y * y)).astype(np.float32)
        light += random.standard_normal(light.shape, np.float32) * 0.006
        colour = (45, 205, 222) if self._sticky else (232, 226, 228)
        self._backdrop = cv2.merge([cv2.convertScaleAbs(light, alpha=level) for level in colour])
        self._visits = lru_cache(maxsize=2)(lambda period: tee(self._draw_visits(period), 1)[0])

    def visits_at(self, time: datetime) -> list[Visit]:
        """The insects in view, which is the truth that a count can be checked against."""
        now_s = (time - self._start).total_seconds()
        # A copy of a tee replays what was drawn, so a trap that has just started draws no future.
        visits = copy(self._visits(int(now_s // self._period_s)))
        arrived = takewhile(lambda visit: visit.arrival_s <= now_s, visits)
        return [visit for visit in arrived if now_s < visit.departure_s]

    def render(self, time: datetime) -> Image:
        pixels = self._backdrop.copy()
        for visit in self.visits_at(time):
            paste(pixels, visit.sprite, visit.left, visit.top)
        daylight = np.sin(2 * np.pi * (time.timestamp() / _DAY_S - 0.25)) if self._sticky else 0.5
        result: Image = cv2.convertScaleAbs(pixels, alpha=0.93 + 0.07 * daylight)
        return result

    def _draw_visits(self, period: int) -> Iterator[Visit]:
        random = np.random.default_rng([self._seed, period % 2**32])
        begin_s = period * self._period_s
        count = int(random.uniform(0.7, 1.3) * (110 if self._sticky else 70))
        # Flies are most active in the afternoon and moths before midnight, taking UTC as local.
        peak_h, spread_h = (14, 3.5) if self._sticky else (23, 3)
        of_day_s = random.normal(peak_h, spread_h, count) * 3600 - self._start.timestamp()
        arrivals_s = (
            of_day_s % _DAY_S + random.integers(self._period_s // _DAY_S, size=count) * _DAY_S
        )
        if period == 0 or not self._sticky:
            arrivals_s[:4] = random.uniform(0, 600, 4) * (period != 0)  # so that no demo is bare
        visits: list[Visit] = []
        for arrival_s in np.sort(arrivals_s) + begin_s:
            if self._sticky:
                sprite, stay_s = draw_fly(random, 30 * 2.6 ** (random.random() ** 2)), np.inf
            else:
                sprite, stay_s = (
                    draw_moth(random, random.uniform(45, 130)),
                    random.uniform(1, 5) * 3600,
                )
            free = np.array([self.width, self.height]) - sprite.shape[1::-1] - 16
            for left, top in random.uniform(8, free, (20, 2)).astype(int).tolist():
                visit = Visit(arrival_s, arrival_s + stay_s, left, top, sprite)
                if not any(_crowds(visit, other) for other in visits):
                    visits.append(visit)
                    yield visit
                    break


def _crowds(new: Visit, old: Visit) -> bool:
    return (
        old.departure_s + 3600 > new.arrival_s
        and -new.sprite.shape[1] - 8 < new.left - old.left < old.sprite.shape[1] + 8
        and -new.sprite.shape[0] - 8 < new.top - old.top < old.sprite.shape[0] + 8
    )

"""Where in the frame animals turn up, which way they set off, and where they vanish."""

import numpy as np
from msgspec import Struct, field

_SIDE = 8  # cells
_OUTSIDE = _SIDE**2
_PLACES = _OUTSIDE + 1
_PRIOR_SIGHTINGS = 10
_PRIOR_FRAMES = 15
_MEMORY_FRAMES = 6000
_MEMORY_FIRST_STEPS = 64
_NEIGHBOURHOOD = 0.17  # of the frame's side


def _counts(tables: int) -> list[float]:
    return [0.0] * (tables * _PLACES)


class Traffic(Struct):
    width: float
    height: float
    frames: float = 0.0
    arrivals: list[float] = field(default_factory=lambda: _counts(1))
    # By the cell that an animal was heading for: first those in sight, then those already lost.
    found: list[float] = field(default_factory=lambda: _counts(2))
    missed: list[float] = field(default_factory=lambda: _counts(2))
    first_steps: list[tuple[float, float, float, float]] = []  # a place, and a velocity

    def count_frame(self) -> None:
        self.frames += 1
        if self.frames > _MEMORY_FRAMES:
            self.frames /= 2
            for table in (self.arrivals, self.found, self.missed):
                table[:] = [count / 2 for count in table]

    def count_arrival(self, at: complex) -> None:
        if self.frames:  # those in the first frame did not arrive there
            self.arrivals[self._cell(at)] += 1

    def count_search(self, heading_for: complex, lost: bool, found: bool) -> None:
        (self.found if found else self.missed)[self._cell(heading_for) + lost * _PLACES] += 1

    def count_first_step(self, at: complex, velocity: complex) -> None:
        self.first_steps.append((at.real, at.imag, velocity.real, velocity.imag))
        del self.first_steps[:-_MEMORY_FIRST_STEPS]

    def arrival_density(self, at: complex) -> float:
        """Newcomers a frame and a square pixel."""
        cell = self._cell(at)
        arrivals = self.arrivals[cell] + (0.12 if _on_rim(cell) else 0.02)
        return arrivals / (self.frames + _PRIOR_FRAMES) * _SIDE**2 / (self.width * self.height)

    def odds_of_finding(self, heading_for: complex, lost: bool) -> float:
        cell = self._cell(heading_for)
        if lost:
            usual = 0.01 if cell == _OUTSIDE else 0.1
        else:
            usual = 0.5 if cell == _OUTSIDE else 0.85 if _on_rim(cell) else 0.97
        place = cell + lost * _PLACES
        found = self.found[place] + _PRIOR_SIGHTINGS * usual
        return found / (self.missed[place] + _PRIOR_SIGHTINGS * (1 - usual))

    def first_step(self, at: complex, usual_spread: float) -> tuple[complex, float]:
        """The velocity with which newcomers near here set off, and its spread."""
        places, velocities = np.array(self.first_steps).reshape(-1, 4).view(complex).T
        reach = 2 * _NEIGHBOURHOOD**2 * self.width * self.height
        weights, prior = np.exp(-(np.abs(places - at) ** 2) / reach), 0.45
        total = weights.sum() + prior
        mean = weights @ velocities / total
        spread = (0.6 * weights @ np.abs(velocities - mean) + prior * usual_spread) / total
        return complex(mean), float(spread)

    def shows(self, at: complex) -> bool:
        return 0 <= at.real < self.width and 0 <= at.imag < self.height

    def _cell(self, at: complex) -> int:
        if not self.shows(at):
            return _OUTSIDE
        return int(at.imag / self.height * _SIDE) * _SIDE + int(at.real / self.width * _SIDE)


def _on_rim(cell: int) -> bool:
    return cell == _OUTSIDE or any(index in (0, _SIDE - 1) for index in divmod(cell, _SIDE))

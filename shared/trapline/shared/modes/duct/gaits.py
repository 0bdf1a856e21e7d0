"""How far animals stray from their course at each pace, learned from the steps that they take."""

import bisect
import math

from msgspec import Struct

from trapline.shared.vision.arrays import Floats

# Box sizes a frame at which one pace ends and the next begins.
_PACES = (0.03, 0.08, 0.2, 0.45, 0.9, 1.8)
_PRIOR_STEPS = 12  # what the starting values are worth
_MEMORY_STEPS = 300
_LEAST_SPREAD = 0.05
_TAILS = 2.0  # degrees of freedom: animals do surprising things far more often than a Gaussian


class Gait(Struct):
    """The next step at one pace, in box sizes."""

    along: float  # spread about the expected place, along the course and across it
    across: float
    persistence: float = 0.8  # the share of its velocity that an animal keeps
    reshaping: float = 0.1  # spread of the logarithm of a box's sides
    steps: int = _PRIOR_STEPS

    def learn(self, expected: float, step: complex, reshaped: float) -> None:
        """Expectation-maximisation for Student's t, one step at a time: outliers weigh little.

        The real part of `step` lies along the course. `reshaped` is a sum of two squares.
        """
        self.steps = min(self.steps + 1, _MEMORY_STEPS)
        astray = step - self.persistence * expected
        weight = _weight((astray.real / self.along) ** 2 + (astray.imag / self.across) ** 2)
        self.along = self._nudged(self.along, weight * astray.real**2)
        self.across = self._nudged(self.across, weight * astray.imag**2)
        change = 2 * weight * astray.real * expected / (expected**2 + self.along**2)
        self.persistence = min(max(self.persistence + change / self.steps, 0.0), 1.1)
        weight = _weight(reshaped / self.reshaping**2)
        self.reshaping = self._nudged(self.reshaping, weight * reshaped / 2)

    def _nudged(self, spread: float, squared: float) -> float:
        return max(math.sqrt(spread**2 + (squared - spread**2) / self.steps), _LEAST_SPREAD)


def usual_gaits() -> list[Gait]:
    paces = (0.015, 0.05, 0.13, 0.3, 0.65, 1.3, 2.5)
    return [Gait(0.05 + 0.35 * pace, 0.05 + 0.25 * pace) for pace in paces]


def gait_at(gaits: list[Gait], pace: float) -> Gait:
    return gaits[bisect.bisect(_PACES, pace)]


def student(squared: Floats) -> Floats:
    """The density of Student's t in the plane, at a squared distance in spreads."""
    return (1 + squared / _TAILS) ** (-_TAILS / 2 - 1) / (2 * math.pi)


def _weight(squared: float) -> float:
    return (_TAILS + 2) / (_TAILS + squared)

"""The duct's matching cost: how much likelier a step is than one animal going and another coming.

No fixed gate suits both a sprinting cricket and a crowd of bees. So the cost learns from its own
matches how the animals move, and where they come and go. Distances are in box sizes and times in
frames, which frees it of scale. Places and velocities are x + iy, in pixels.
"""

import math
from collections.abc import Sequence

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from trapline.shared.modes.duct.gaits import Gait, gait_at, student, usual_gaits
from trapline.shared.modes.duct.traffic import Traffic
from trapline.shared.vision.arrays import Floats

# An animal keeps its course, stops short, or leaps: the faster it goes, the oftener and further.
_STOPS = 0.22
_NEWCOMER_LEAPS, _NEWCOMER_LEAP_SIZES = 0.1, 2.5
_LOYALTY = 2.7  # a broken track costs more than a doubtful link
_WALKING_SIZES = 1.3  # a frame: after a longer step, the next is anyone's guess
_ONWARD_TRUST = 0.7  # in a box that carries on better as a track's than as a newcomer
_VARIETY_MEMORY = 30  # boxes
_VARIETY_LIMITS = 0.015, 1.0
# Each side of a box mostly stays as it was, but may change wholly, whatever the other does.
_SIDE_CORE, _SIDE_TAILS = 0.3, 0.6  # of a gait's reshaping; degrees of freedom
_LEAST_LIKENESS = 0.2
_RESTING_ODDS = 4.0  # one that sits still seldom vanishes
# Some of the lost and the leaving that seem to be found again are newcomers.
_LOST_ODDS, _LEAVING_ODDS = 0.3, 0.15


class Mover(Struct):
    """Where an animal was last seen, and how it was moving."""

    at: complex
    width: float
    height: float
    seen_s: float
    velocity: complex = 0j  # a second
    pace: float | None = None  # its speed of late, which is unknown until it is seen again

    @classmethod
    def first_seen(cls, corners: Sequence[float], time_s: float) -> "Mover":
        left, top, right, bottom = corners
        width, height = max(right - left, 1.0), max(bottom - top, 1.0)
        return cls(complex(left + right, top + bottom) / 2, width, height, time_s)

    @property
    def size(self) -> float:
        return math.sqrt(self.width * self.height)

    def continued(self, now: "Mover") -> "Mover":
        """This animal, seen again as `now`."""
        velocity = (now.at - self.at) / max(now.seen_s - self.seen_s, 1e-3)
        pace = abs(velocity)
        if self.pace is not None:
            velocity += 0.25 * (self.velocity - velocity)
            pace = max(pace, pace + 0.7 * (self.pace - pace))
        return replace(now, velocity=velocity, pace=pace)

    def heading_for(self, time_s: float) -> complex:
        return self.at + self.velocity * (time_s - self.seen_s)


class Motion(Struct):
    traffic: Traffic
    interval_s: float = 0.2  # between frames
    gaits: list[Gait] = field(default_factory=usual_gaits)
    variety: float = 0.6  # twice the usual difference of two boxes' log sides
    last_sides: complex | None = None

    def costs(self, movers: Sequence[Mover], corners: Floats, time_s: float) -> Floats:
        """Minus the log odds that each box is each mover's. A match needs a cost below zero."""
        table = np.array([self._outlook(mover, time_s) for mover in movers]).T[..., None]
        at, step, course, log_sides = table[:4]
        along, across, stop, leap, leaps, reshaping, odds = table[4:].real
        points = np.ascontiguousarray(corners, dtype=float).view(complex)
        centres = (points[:, 0] + points[:, 1]) / 2
        sides = np.log(np.maximum(corners[:, 2:] - corners[:, :2], 1.0), dtype=float).view(complex)
        moved = centres - at
        astray = (moved - step) * course
        on_course = (
            student((astray.real / along) ** 2 + (astray.imag / across) ** 2) / along / across
        )
        stopped = student((np.abs(moved) / stop) ** 2) / stop**2
        leapt = student((np.abs(astray) / leap) ** 2) / leap**2
        reshaped = sides.T - log_sides
        # A like shape says little where all boxes are alike.
        variety = min(max(self.variety, _VARIETY_LIMITS[0]), _VARIETY_LIMITS[1])
        alike = _sides_density(reshaped, _SIDE_CORE * reshaping) / _sides_density(reshaped, variety)
        alike += _LEAST_LIKENESS
        density = (
            (1 - _STOPS) * on_course + _STOPS * stopped
        ) * alike**0.7 + leaps * leapt * alike**0.5
        arriving = [self.traffic.arrival_density(centre) for centre in centres.tolist()]
        costs: Floats = -np.log(_LOYALTY * density * odds / arriving + 1e-30)
        return costs

    def foreseen_costs(
        self, movers: Sequence[Mover], corners: Floats, time_s: float, next_corners: Floats
    ) -> Floats:
        """Costs that also ask how well each match would carry on into the next frame's boxes."""
        costs = self.costs(movers, corners, time_s)
        rows, columns = np.nonzero(costs < np.minimum(costs.min(axis=1, keepdims=True) + 8, 4))
        newcomers = [Mover.first_seen(box, time_s) for box in corners.tolist()]
        matched = [
            movers[i].continued(newcomers[j])
            for i, j in zip(rows.tolist(), columns.tolist(), strict=True)
        ]
        onward = self.costs(newcomers + matched, next_corners, time_s + self.interval_s)
        odds = np.exp(-onward)
        # Each box's future is an average over whose it may be.
        now = np.exp(-costs)
        belief = now * _unclaimed(now)
        belief /= 1 + belief.sum(axis=1, keepdims=True)
        futures = odds[: len(newcomers)] * np.maximum(1 - belief.sum(axis=0), 0)[:, None]
        np.add.at(futures, columns, odds[len(newcomers) :] * belief[rows, columns, None])
        free = _unclaimed(futures)
        promise = np.log1p((odds * np.concatenate([free, free[columns]])).sum(axis=1))
        foreseen = np.full_like(costs, np.inf)
        best = np.zeros(len(newcomers))
        np.maximum.at(best, columns, promise[len(newcomers) :])
        # The future chooses among a box's tracks. It never counts against them all, or every
        # animal that is about to leave would be taken for a newcomer.
        gain = promise[len(newcomers) :] - best[columns]
        gain += _ONWARD_TRUST * np.maximum(best - promise[: len(newcomers)], 0)[columns]
        steps = np.array([abs(mover.velocity) * self.interval_s / mover.size for mover in matched])
        gain[steps > _WALKING_SIZES] = 0
        foreseen[rows, columns] = costs[rows, columns] - gain
        return foreseen

    def moved(self, mover: Mover, corners: Sequence[float], time_s: float) -> Mover:
        """Learn from a match, and give the mover as it now is."""
        now = mover.continued(Mover.first_seen(corners, time_s))
        lost, velocity = self._is_lost(mover, time_s), mover.velocity
        self.traffic.count_search(mover.heading_for(time_s), lost, found=True)
        sides = _log_sides(now)
        if self.last_sides is not None:
            self.variety += (2 * abs(sides - self.last_sides) - self.variety) / _VARIETY_MEMORY
        self.last_sides = sides
        if mover.pace is None:
            self.traffic.count_first_step(mover.at, now.velocity)
        elif not lost:
            self._gait(mover, mover.pace).learn(
                expected=abs(velocity) * (time_s - mover.seen_s) / mover.size,
                step=(now.at - mover.at) * _course(velocity) / mover.size,
                reshaped=abs(sides - _log_sides(mover)) ** 2,
            )
        return now

    def not_found(self, mover: Mover, time_s: float) -> None:
        lost = self._is_lost(mover, time_s)
        self.traffic.count_search(mover.heading_for(time_s), lost, found=False)

    def _is_lost(self, mover: Mover, time_s: float) -> bool:
        return time_s - mover.seen_s > 1.5 * self.interval_s

    def _gait(self, mover: Mover, pace: float) -> Gait:
        return gait_at(self.gaits, pace * self.interval_s / mover.size)

    def _outlook(self, mover: Mover, time_s: float) -> tuple[complex, ...]:
        gap_s, lost = time_s - mover.seen_s, self._is_lost(mover, time_s)
        frames = max(gap_s / self.interval_s, 1.0)
        odds = self.traffic.odds_of_finding(mover.heading_for(time_s), lost) / frames
        odds *= _LOST_ODDS if lost else 1
        if mover.pace is None:
            sizes_a_frame = mover.size / self.interval_s
            velocity, spread = self.traffic.first_step(mover.at, 0.55 * sizes_a_frame)
            spread = spread / sizes_a_frame + 0.05
            gait = Gait(spread, spread, persistence=1.0, reshaping=0.2)
            leaps, leap_sizes = _NEWCOMER_LEAPS, _NEWCOMER_LEAP_SIZES
        else:
            velocity, gait = mover.velocity, self._gait(mover, mover.pace)
            pace = mover.pace * self.interval_s / mover.size
            leaps, leap_sizes = 0.02 + 0.12 * min(pace, 2.5), 0.7 + 1.3 * min(pace, 1)
            if pace < _WALKING_SIZES and not self.traffic.shows(mover.heading_for(time_s)):
                odds *= _LEAVING_ODDS
            odds *= _RESTING_ODDS if gait is self.gaits[0] else 1
        step, reach = gait.persistence * velocity * gap_s, mover.size * math.sqrt(frames)
        return (
            *(mover.at, step, _course(velocity), _log_sides(mover)),
            *(gait.along * reach, gait.across * reach, 0.05 * reach + 0.4 * abs(step)),
            *(leap_sizes * reach + 0.5 * abs(step), 0.0 if lost else leaps),
            *(gait.reshaping * math.sqrt(frames), odds),
        )


def _sides_density(reshaped: Floats, spread: Floats | float) -> Floats:
    """Student's t for each side, up to a constant."""
    scale = _SIDE_TAILS * spread**2
    both = (1 + reshaped.real**2 / scale) * (1 + reshaped.imag**2 / scale)
    density: Floats = both ** (-(_SIDE_TAILS + 1) / 2) / scale
    return density


def _unclaimed(odds: Floats) -> Floats:
    """For each row and column, the chance that no other row takes it (belief propagation)."""
    free = np.ones_like(odds)
    for _ in range(6):
        wanted = odds * free
        claims = odds / (1 + np.maximum(wanted.sum(axis=1, keepdims=True) - wanted, 0))
        free = 1 / (1 + np.maximum(claims.sum(axis=0) - claims, 0))
    return free


def _course(velocity: complex) -> complex:
    """Multiplying by this turns the direction of travel onto the real axis."""
    return velocity.conjugate() / abs(velocity) if velocity else 1


def _log_sides(mover: Mover) -> complex:
    return complex(math.log(mover.width), math.log(mover.height))

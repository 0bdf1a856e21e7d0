"""Where each simulated cricket goes: walking, pausing, dashing, resting and turning back."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from trapline.shared.records import Direction
from trapline.shared.simulation.duct.rigs import Rig
from trapline.shared.vision.arrays import Floats

STEP_S = 0.1
LONGEST_WALK_S = 420.0
_OFFSTAGE_BODIES = 1.5  # far enough out that antennae and ovipositor are gone too


class Pose(NamedTuple):
    along_px: float
    across_px: float
    heading: float  # radians from the forward direction
    walked_px: float
    speed_px_per_s: float


@dataclass(frozen=True, eq=False)
class Walk:
    seed: int  # of the cricket's looks
    female: bool
    length_px: float
    start_s: float
    path: Floats  # a pose every STEP_S

    @property
    def end_s(self) -> float:
        return self.start_s + (len(self.path) - 1) * STEP_S

    @property
    def passage(self) -> Direction | None:
        entered_first, left_first = self.path[0, 0] < 0, self.path[-1, 0] < 0
        if entered_first == left_first:
            return None
        return "forward" if entered_first else "backward"

    def pose(self, time_s: float) -> Pose:
        steps = (time_s - self.start_s) / STEP_S
        index = min(int(steps), len(self.path) - 2)
        before, after = self.path[index], self.path[index + 1]
        return Pose(*(before + (after - before) * (steps - index)).tolist())


def walks_starting_in(minute: int, rig: Rig, seed: int) -> list[Walk]:
    random = np.random.default_rng([seed, minute % 2**32, 0x3A1])
    walks: list[Walk] = []
    if minute < 0:
        return []
    for group in range(random.poisson(rig.groups_per_minute) + (minute == 0)):
        start_s = 60 * (minute + random.random())
        backward = random.random() < 0.07
        if minute == group == 0:  # so that no demo is bare
            start_s, backward = 0.0, False
        lane = random.uniform(-1, 1)
        while True:
            length_px = rig.body_px * (1 + rig.size_spread * np.clip(random.normal(), -2.2, 2.2))
            path = _path(random, rig, length_px, lane, backward)
            female = random.random() < rig.female_share
            walk = Walk(int(random.integers(2**31)), female, length_px, start_s, path)
            if not any(_rides(walk, other, rig) for other in walks):
                walks.append(walk)
            if random.random() > rig.company:
                break
            # The next comes in at its side, touching or nearly so, or else at its heels.
            if random.random() < 0.4:
                apart_px = random.uniform(0.3, 0.6) * length_px
                lane -= math.copysign(apart_px / _room_px(rig, length_px), lane)
                start_s += random.uniform(0.0, 0.6) / rig.speed_bodies_per_s
            else:
                start_s += random.uniform(1.0, 2.0) / rig.speed_bodies_per_s
    return walks


def first_walks(rig: Rig, seed: int, crickets: int) -> list[Walk]:
    """As many as it takes for so many crickets to pass, net."""
    walks: list[Walk] = []
    minute = net = 0
    while net < crickets:
        for walk in sorted(walks_starting_in(minute, rig, seed), key=lambda walk: walk.start_s):
            if net < crickets:
                walks.append(walk)
                net += {"forward": 1, "backward": -1, None: 0}[walk.passage]
        minute += 1
    return walks


def _rides(walk: Walk, other: Walk, rig: Rig) -> bool:
    """Bodies are solid: one climbs over another, but is not carried for a third of the duct."""
    lag = round((walk.start_s - other.start_s) / STEP_S)
    mine, theirs = walk.path[max(-lag, 0) :], other.path[max(lag, 0) :]
    mine, theirs = mine[: len(theirs)], theirs[: len(mine)]
    on_top = (np.abs(mine - theirs)[:, :2] < np.multiply((0.6, 0.2), walk.length_px)).all(axis=1)
    return bool(np.abs(np.diff(mine[:, 0]))[on_top[1:]].sum() > rig.along_px / 3)


def _room_px(rig: Rig, length_px: float) -> float:
    """How far a cricket's middle can be from the duct's."""
    return max(rig.bore_share * rig.across_px / 2 - 0.3 * length_px, 0.1 * length_px)


def _path(
    random: np.random.Generator, rig: Rig, length_px: float, side: float, backward: bool
) -> Floats:
    offstage = _OFFSTAGE_BODIES * length_px
    room = _room_px(rig, length_px)
    along = rig.along_px + offstage if backward else -offstage
    across = lane = min(max(side, -1), 1) * room
    goal = heading = math.pi if backward else 0.0
    pace = rig.speed_bodies_per_s * length_px * random.lognormal(0, 0.3)
    if dashes := random.random() < 0.06:
        pace = min(random.uniform(4, 9) * length_px, 1.6 * rig.along_px)
    turn_at = random.uniform(0.15, 0.85) * rig.along_px if random.random() < 0.1 else math.inf
    rest_at = random.uniform(0.1, 0.9) * rig.along_px if random.random() < 0.004 else math.inf
    speed, wanted, bout_s, walked, turning = pace, pace, 0.0, 0.0, 0.0
    poses = [(along, rig.across_px / 2 + across, heading, walked, speed)]
    while -offstage <= along <= rig.along_px + offstage:
        if len(poses) * STEP_S > LONGEST_WALK_S - 60:  # it has lingered long enough
            wanted, bout_s = max(pace, rig.along_px / 20), math.inf
        if (bout_s := bout_s - STEP_S) <= 0 and not dashes:
            wanted, bout_s = _next_bout(random, pace)
            lane = float(np.clip(lane + random.normal(0, 0.45 * length_px), -room, room))
        if abs(along - rest_at) < speed * STEP_S:
            wanted, bout_s, rest_at, dashes = 0.0, random.uniform(60, 240), math.inf, False
        if abs(along - turn_at) < speed * STEP_S:
            towards_middle = -math.copysign(1, across) * math.cos(goal)
            goal, turn_at = goal + math.pi * towards_middle, math.inf
            turning = random.uniform(1.8, 5.0)
        steer = math.atan2(lane - across, 1.5 * length_px) * math.cos(goal)
        off_course = goal + steer - heading
        turning = turning if abs(off_course) > 0.4 else 0.0
        speed += 0.6 * ((min(wanted, 0.5 * length_px) if turning else wanted) - speed)
        most = STEP_S * (turning or min(2.0 * speed / length_px, 2.0))
        heading += min(max(off_course, -most), most) + most * random.normal(0, 0.12)
        along += speed * STEP_S * math.cos(heading)
        across = min(max(across + speed * STEP_S * math.sin(heading), -room), room)
        walked += speed * STEP_S
        poses.append((along, rig.across_px / 2 + across, heading, walked, speed))
    return np.array(poses)


def _next_bout(random: np.random.Generator, pace: float) -> tuple[float, float]:
    """A speed, and for how many seconds it is kept."""
    kind = random.random()
    if kind < 0.14:
        return 0.0, random.exponential(1.2)
    if kind < 0.19:
        return pace * random.uniform(3, 6), random.uniform(0.15, 0.4)
    return pace * random.lognormal(0, 0.3), random.uniform(0.5, 2.0)

"""Tracks with perfect boxes, as MOT rows at 5 fps: frame, id, left, top, width, height."""

import math

import numpy as np

_SUBSTEPS = 5


def arena(seed, frames=150, ants=12, pace=3.5):
    """Ants that run in bursts round a closed dish, and stop when they meet."""
    random = np.random.default_rng(seed)
    size, radius = 94, 480
    at = random.uniform(-300, 300, ants) + 1j * random.uniform(-300, 300, ants)
    heading, spin = random.uniform(0, 7, ants), np.zeros(ants)
    speed, wanted = np.zeros(ants), np.zeros(ants)
    rows = []
    for step in range(frames * _SUBSTEPS):
        change = random.random(ants) < 0.04
        running = random.random(ants) < 0.65
        wanted[change] = (running * pace * size * random.lognormal(-0.3, 0.5, ants))[change]
        apart = at[:, None] - at + np.eye(ants) * 1e6
        close = np.abs(apart) < 0.55 * size
        speed += 0.3 * (wanted * np.where(close.any(axis=1), 0.35, 1) - speed)
        spin = 0.8 * spin + random.normal(0, 0.06, ants)
        outward = np.sin(heading - np.angle(at))
        at_wall = (np.abs(at) > radius - 40) & (np.cos(heading - np.angle(at)) > 0)
        heading += spin + at_wall * 0.4 * np.sign(outward)
        at = at + speed / 25 * np.exp(1j * heading) + 4 * (close * apart / np.abs(apart)).sum(1)
        at *= np.minimum(1, radius / np.abs(at))
        if step % _SUBSTEPS == 0:
            for ant, place in enumerate(at + 960 + 540j):
                rows.append(_row(step, ant, place, size, random))
    return np.array(rows), (1920, 1080)


def trail(seed, frames=150, per_s=3.0, pace=3.0):
    """Two-way traffic along a trail, with some ants loitering beside it."""
    random = np.random.default_rng(seed)
    size, rows = 64, []
    steps = frames * _SUBSTEPS
    for ant, step in enumerate(random.integers(-200, steps, int(per_s * (steps + 200) / 25))):
        goal = math.pi * (random.random() < 0.5)
        at = complex(1279 if goal else 1, random.normal(360, 110))
        heading, spin = goal, 0.0
        usual = speed = wanted = pace * size * random.lognormal(0, 0.3)
        while 0 < at.real < 1280 and 0 < at.imag < 720 and step < steps:
            if random.random() < 0.06:
                wanted = usual * random.lognormal(0, 0.35) * (random.random() < 0.85)
            if random.random() < 0.002:
                goal += math.pi
            speed += 0.3 * (wanted - speed)
            spin = 0.7 * spin + random.normal(0, 0.07)
            heading += spin + 0.08 * math.sin(goal - heading)
            at += speed / 25 * complex(math.cos(heading), math.sin(heading))
            if step >= 0 and step % _SUBSTEPS == 0:
                rows.append(_row(step, ant, at, size, random))
            step += 1
    return np.array(sorted(rows)), (1280, 720)


def _row(step, ant, place, size, random):
    left, top = random.normal([place.real - size / 2, place.imag - size / 2], 2)
    return step // _SUBSTEPS + 1, ant + 1, left, top, size, size


def at_five_fps(path, first=1):
    """Every fifth frame of real tracks at 25 fps, from frame 1 to 5 on."""
    rows = np.loadtxt(path, delimiter=",", usecols=range(6))
    rows = rows[rows[:, 0] % 5 == first % 5]
    rows[:, 0] = (rows[:, 0] - first) // 5 + 1
    return rows[np.argsort(rows[:, 0], kind="stable")]

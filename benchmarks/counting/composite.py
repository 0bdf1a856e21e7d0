"""A composited series: real insects, lifted off their photo and let back in at real times.

Some crawl, fade or escape. The light changes all day, the view trembles and is nudged, and some
frames are dark, fogged or blocked by a hand. The proportions are our assumptions.
"""

import csv
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import cv2
import numpy as np

from trapline.shared.vision import boxes

CRAWL_SHARE, ESCAPE_SHARE, FADE_SHARE = 0.12, 0.04, 0.15
_MARGIN_PX = 12  # room for the view to shift in


def real_cards(season):
    """For each card of the field season, its capture times and its insects' arrival times."""

    def table(name):
        with (season / f"{name}.csv").open(newline="") as file:
            return list(csv.DictReader(file))

    def times(rows, column, trap, start, end):
        chosen = (row[column] for row in rows if row["trap"] == trap)
        parsed = (datetime.fromisoformat(time).replace(tzinfo=UTC) for time in chosen)
        return sorted(time for time in parsed if start <= time <= end)

    captures = table("captures")
    insects = [row for row in table("arrivals") if row["type"] != "Background"]
    for card in table("cards"):
        span = [
            datetime.strptime(f"{card[end]}Z", "%Y-%m-%d_%H-%M-%S%z")
            for end in ("start_utc", "end_utc")
        ]
        yield (
            times(captures, "time_utc", card["trap"], *span),
            times(insects, "first_seen_utc", card["trap"], *span),
        )


@dataclass
class Stay:
    insect: object
    arrival: int  # a frame
    departure: float
    poses: dict  # frame: centre, turn and strength from then on
    pose: tuple = None


class Card:
    """`lifted` gives the bare card and the first insects; `strangers` the rest."""

    def __init__(self, lifted, strangers, arrivals, frames, random):
        self._bare, self._random = lifted.bare, random
        self._size = np.array(lifted.bare.shape[1::-1])
        self._canvas = lifted.bare.copy()
        own = [lifted.insects[i] for i in random.permutation(len(lifted.insects))]
        own = [insect for insect in own if self._in_view(insect.box(insect.centre, 0))]
        self.stays, self._taken = [], np.zeros((0, 4))
        places = [(insect, insect.centre, 0) for insect in own[: len(arrivals)]]
        self._taken = np.array([i.box(c, t) for i, c, t in places]).reshape(-1, 4)
        while len(places) < len(arrivals):
            insect = strangers[random.integers(len(strangers))]
            centre, turn = random.uniform(0, self._size), random.uniform(0, 2 * np.pi)
            if self._claim(insect.box(centre, turn)):
                places.append((insect, centre, turn))
        for arrival, place in zip(arrivals, random.permutation(len(places)), strict=True):
            self.stays.append(self._stay(*places[place], arrival, frames))

    def advance(self, frame):
        """The card in this frame, and the numbers and boxes of its insects."""
        redraw = False
        for stay in self.stays:
            if frame == stay.departure:
                stay.pose, redraw = None, True
            elif frame in stay.poses and frame < stay.departure:
                redraw |= stay.pose is not None
                stay.pose = stay.poses[frame]
                stay.box = stay.insect.box(*stay.pose[:2])
                stay.insect.put(self._canvas, *stay.pose)
        here = [(number, stay) for number, stay in enumerate(self.stays) if stay.pose]
        if redraw:
            self._canvas = self._bare.copy()
            for _, stay in here:
                stay.insect.put(self._canvas, *stay.pose)
        corners = np.array([stay.box for _, stay in here]).reshape(-1, 4)
        return self._canvas, np.array([number for number, _ in here], int), corners

    def _stay(self, insect, centre, turn, arrival, frames):
        random = self._random
        poses, frame = {arrival: (centre, turn, 1)}, arrival
        if random.random() < CRAWL_SHARE:
            for _ in range(random.integers(1, 5)):
                frame += int(random.integers(1, 6))
                step = boxes.lengths(insect.box(centre, turn)) * 0.2 * 12 ** random.random()
                heading, turned = random.uniform(0, 2 * np.pi), turn + random.normal(0, 0.7)
                moved = centre + step * np.array([np.cos(heading), np.sin(heading)])
                if self._claim(insect.box(moved, turned), insect.box(centre, turn)):
                    centre, turn = moved, turned
                    poses[frame] = centre, turn, 1
        if random.random() < FADE_SHARE:
            for strength in (0.85, 0.7, 0.55):
                frame = (frame // 72 + 1) * 72
                poses[frame] = centre, turn, strength
        escapes = random.random() < ESCAPE_SHARE
        departure = arrival + int(random.integers(10, frames + 10)) if escapes else np.inf
        return Stay(insect, arrival, departure, poses)

    def _claim(self, box, own=None):
        """Insects may touch and overlap, but none is wholly hidden."""
        hidden = np.maximum(
            boxes.share_inside(box, self._taken), boxes.share_inside(self._taken, box)
        )
        if own is not None:
            hidden[(self._taken == own).all(1)] = 0
        if free := self._in_view(box) and not (hidden > 0.25).any():
            self._taken = np.vstack([self._taken, box])
        return free

    def _in_view(self, box):
        return min(*box[:2], *(self._size - box[2:])) > 2 * _MARGIN_PX


class Camera:
    def __init__(self, random):
        self._random = random
        self._rest = np.zeros(2, int)
        self._fault, self._fault_frames = None, 0
        self._noise = random.normal(128, 2, (2200, 2800, 3)).astype(np.uint8)

    def shoot(self, canvas, time, may_fail=True):
        """The frame, how far its insects have shifted, and what spoils it, if anything does."""
        random = self._random
        if random.random() < 0.01:
            self._rest = random.integers(-5, 6, 2)
        left, top = _MARGIN_PX + self._rest + random.integers(-1, 2, 2) * (random.random() < 0.3)
        height, width = np.array(canvas.shape[:2]) - 2 * _MARGIN_PX
        hours = (time - datetime.min.replace(tzinfo=UTC)) / timedelta(hours=1)
        sun = max(0.0, np.sin((hours - 14) * np.pi / 12))
        # The flash lights the night evenly; the day adds its colour, and shadows of leaves.
        light = random.normal(0, 0.02 + 0.1 * sun, (3, 4, 1)) + random.normal(0, 0.03)
        light = np.exp(light + sun * np.array([0.25, 0.15, 0.05]) - 0.15)
        gain = cv2.resize((128 * light).clip(0, 255).astype(np.uint8), (width, height))
        pixels = cv2.multiply(canvas[top : top + height, left : left + width], gain, scale=1 / 128)
        self._fault_frames -= 1
        if self._fault_frames <= 0 and may_fail and random.random() < 0.012:
            self._fault = random.choice(["dark", "fog", "fog", "hand"])
            self._fault_frames = 1 if self._fault == "hand" else random.integers(1, 9)
        fault = self._fault if self._fault_frames > 0 and may_fail else None
        pixels = spoilt(pixels, fault, random)
        y, x = random.integers(200, size=2)
        noise = self._noise[y : y + height, x : x + width]
        return cv2.addWeighted(pixels, 1, noise, 1, -127.5), (-left, -top), fault


def spoilt(pixels, fault, random):
    height, width = pixels.shape[:2]
    if fault == "dark":
        return cv2.convertScaleAbs(pixels, alpha=0.04)
    if fault == "fog":
        clear = random.uniform(0.1, 0.35)
        return cv2.convertScaleAbs(cv2.blur(pixels, (21, 21)), alpha=clear, beta=190 * (1 - clear))
    if fault == "hand":
        centre = int(random.uniform(0.3, 0.7) * width), int(random.uniform(0.4, 0.8) * height)
        cv2.ellipse(pixels, centre, (width // 3, height // 2), 20, 0, 360, (95, 120, 175), -1)
    return pixels

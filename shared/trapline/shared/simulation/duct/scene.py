"""A colony moving through a duct, as its camera would see it."""

import math
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache

import cv2
import numpy as np

from trapline.shared.simulation.duct.backdrop import clean_duct, in_frame, soiled
from trapline.shared.simulation.duct.cricket import Cricket
from trapline.shared.simulation.duct.rigs import Rig
from trapline.shared.simulation.duct.walks import LONGEST_WALK_S, Walk, walks_starting_in
from trapline.shared.vision.arrays import Floats, Image

_CLEANED_EVERY_S = 3 * 3600
_ROOM_LIGHT_CYCLE_S = 310
_CIRCLE = np.exp(2j * np.pi * np.arange(16) / 16)
_SPARE_ROWS = 64  # noise and bands are made once, and slid by up to this much


class DuctScene:
    """Each frame depends on its time alone. Without `walks`, crickets never stop coming."""

    def __init__(
        self,
        seed: int,
        start: datetime,
        rig: Rig | None = None,
        walks: Sequence[Walk] | None = None,
    ) -> None:
        self.rig = rig = rig or Rig()
        self._seed, self._start = seed, start
        self._clean = clean_duct(rig, seed)
        self._starting_in = lru_cache(32)(lambda minute: walks_starting_in(minute, rig, seed))
        self._about = lru_cache(2)(self._crickets_about)
        self._soiled = lru_cache(1)(lambda droppings: soiled(self._clean, rig, seed, droppings))
        self._noise = np.empty((rig.height + _SPARE_ROWS, rig.width, 3), np.uint8)
        random = np.random.default_rng([seed, 0x9015E])
        for row in self._noise:
            row[:] = 128.5 + random.normal(0, rig.noise, row.shape)
        self._bands = self._dimmer(np.sin(np.arange(2 * rig.height) * 14 / rig.height)[:, None])
        self._room = self._dimmer(np.linspace(0.4, 1, rig.width)[None], room=True)
        self._walks = walks

    def render(self, time: datetime) -> Image:
        rig, time_s = self.rig, (time - self._start).total_seconds()
        duct = self._soiled(int(time_s % _CLEANED_EVERY_S * rig.droppings_per_hour / 3600))
        frame = duct.copy()
        for walk, cricket in self._about(math.floor(time_s / 60)):
            if walk.start_s <= time_s <= walk.end_s:
                self._paint(frame, walk, cricket, time_s)
        if hidden := round(rig.hidden_share * rig.along_px):
            ends = frame if rig.upright else frame.swapaxes(0, 1)
            ends[:hidden] = ends[-hidden:] = 46
        return self._filmed(frame, time_s)

    def outlines(self, time: datetime) -> list[tuple[Walk, Floats]]:
        """Each cricket whose middle shows, with points round what shows of its body."""
        rig, time_s = self.rig, (time - self._start).total_seconds()
        hidden = rig.hidden_share * rig.along_px * np.array([not rig.upright, rig.upright])
        seen = []
        for walk, _ in self._about(math.floor(time_s / 60)):
            if not walk.start_s <= time_s <= walk.end_s:
                continue
            pose = walk.pose(time_s)
            if abs(pose.along_px / rig.along_px - 0.5) < 0.5 - rig.hidden_share:
                at, angle = in_frame(rig, *pose[:3])
                oval = 0.5 * _CIRCLE.real + 1.1j * rig.build.girth * _CIRCLE.imag
                points = (
                    (at + oval * walk.length_px * np.exp(1j * angle)).view(float).reshape(-1, 2)
                )
                seen.append((walk, np.clip(points, hidden, (rig.width, rig.height) - hidden)))
        return seen

    def _crickets_about(self, minute: int) -> list[tuple[Walk, Cricket]]:
        earlier = range(minute - math.ceil(LONGEST_WALK_S / 60) - 1, minute + 1)
        walks = self._walks
        if walks is None:
            walks = [walk for m in earlier for walk in self._starting_in(m)]
        return [
            (walk, Cricket(walk, self.rig))
            for walk in walks
            if walk.start_s < 60 * (minute + 1) and walk.end_s >= 60 * minute
        ]

    def _paint(self, frame: Image, walk: Walk, cricket: Cricket, time_s: float) -> None:
        rig, pose = self.rig, walk.pose(time_s)
        at, angle = in_frame(rig, *pose[:3])
        light = 1 - rig.vignette * min(abs(2 * pose.along_px / rig.along_px - 1), 1) ** 2 / 2
        layer, middle = cricket.draw(time_s, angle, light)
        left, top = round((at - middle).real), round((at - middle).imag)
        x0, y0 = max(left, 0), max(top, 0)
        x1, y1 = min(left + layer.shape[1], rig.width), min(top + layer.shape[0], rig.height)
        if x0 >= x1 or y0 >= y1:
            return
        layer = layer[y0 - top : y1 - top, x0 - left : x1 - left]
        defocus = 1 + round(3.5 * rig.blur_bodies * walk.length_px)
        smear = defocus + round(pose.speed_px_per_s * rig.exposure_s)
        layer = cv2.blur(layer, (defocus, smear) if rig.upright else (smear, defocus))
        alpha = cv2.extractChannel(layer, 3)
        clear = cv2.bitwise_not(alpha)
        if rig.shadow:
            soft = 2 * round(0.05 * walk.length_px) + 1
            cast = cv2.blur(alpha, (soft, soft), anchor=(soft - 1, soft - 1))
            lit = cv2.bitwise_not(cv2.convertScaleAbs(cast, alpha=rig.shadow))
            clear = cv2.multiply(clear, lit, scale=1 / 255)
        behind = frame[y0:y1, x0:x1]
        through = cv2.multiply(behind, cv2.cvtColor(clear, cv2.COLOR_GRAY2BGR), scale=1 / 255)
        behind[:] = cv2.add(through, cv2.cvtColor(layer, cv2.COLOR_BGRA2BGR))

    def _dimmer(self, pattern: Image, room: bool = False) -> Image | None:
        """What a light leaves of each pixel, out of 255."""
        rig = self.rig
        if room:
            loss = rig.room_light * pattern[..., None] * np.array([0.8, 0.92, 1.0])
        else:
            loss = rig.banding * (1 + pattern[..., None])
        shape = (max(len(pattern), rig.height), rig.width, 3)
        left = np.broadcast_to((255.5 * (1 - loss)).astype(np.uint8), shape)
        return np.ascontiguousarray(left) if loss.any() else None

    def _filmed(self, frame: Image, time_s: float) -> Image:
        rig = self.rig
        random = np.random.default_rng([self._seed, round(time_s * 1000) % 2**63])
        if rig.shake_px:
            shift = np.column_stack([np.eye(2), random.uniform(-1, 1, 2) * rig.shake_px])
            size = rig.width, rig.height
            frame = cv2.warpAffine(frame, shift, size, borderMode=cv2.BORDER_REPLICATE)
        if self._room is not None and time_s % _ROOM_LIGHT_CYCLE_S > 0.55 * _ROOM_LIGHT_CYCLE_S:
            cv2.multiply(frame, self._room, frame, scale=1 / 255)
        if self._bands is not None:
            bands = self._bands[random.integers(rig.height) :][: rig.height]
            cv2.multiply(frame, bands, frame, scale=1 / 255)
        noise = self._noise[random.integers(_SPARE_ROWS) :][: rig.height]
        cv2.addWeighted(frame, 1 + rig.flicker * random.uniform(-1, 1), noise, 1, -128, frame)
        if rig.jpeg_quality is None:
            return frame
        packed = cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, rig.jpeg_quality])[1]
        return np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))

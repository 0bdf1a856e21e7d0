"""An articulated house cricket. Shapes are in body lengths, x towards the head, from the middle."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from trapline.shared.simulation.duct.rigs import Rig
from trapline.shared.simulation.duct.walks import Walk
from trapline.shared.vision.arrays import Floats

_CIRCLE = np.exp(1j * np.linspace(0, 2 * math.pi, 20, endpoint=False))
_SUBPIXEL_BITS = 4


class Part(NamedTuple):
    points: list[complex]
    tone: float  # times the body's colour
    thickness: float = 0.0  # of a line; none fills the shape


class Cricket:
    def __init__(self, walk: Walk, rig: Rig) -> None:
        random = np.random.default_rng(walk.seed)
        between = random.uniform
        self._walk, self._build = walk, rig.build
        build = rig.build
        self._colour = np.array(rig.body) * between(0.85, 1.15) * between(0.95, 1.05, 3)
        self._tones = (1 + rig.mottle * between(-1, 0.6, 8)).tolist()
        self._girth = build.girth * between(0.9, 1.1) * (1.06 if walk.female else 1.0)
        self._ovipositor = build.ovipositor * between(0.85, 1.15) if walk.female else 0.0
        self._ovipositor_width = between(0.016, 0.03)
        self._cerci, self._splay = build.cerci * between(0.8, 1.2), build.splay * between(0.8, 1.2)
        self._wing_tips = between(0.05, 0.18) if random.random() < 0.25 else 0.0
        self._antennae = between(0.7, 1.15)
        self._femur = build.femur * between(0.85, 1.15)
        self._lost_leg = random.choice([-1, 1]) if random.random() < 0.06 else 0
        # Spells in which the ovipositor is raised out of focus, or a leg is dragged behind.
        self._hiding = between(0.0, 0.45) if random.random() < 0.4 else 0.0
        self._dragging = between(0.1, 0.5) if random.random() < 0.3 else 0.0
        self._phases: list[float] = between(0, 2 * math.pi, 6).tolist()

    def draw(self, time_s: float, heading: float, light: float) -> tuple[Floats, complex]:
        """The cricket as premultiplied B, G, R, alpha, and where its middle lies in that layer."""
        length_px = self._walk.length_px
        parts = list(self._parts(time_s))
        turned = np.concatenate([p.points for p in parts]) * length_px * np.exp(1j * heading)
        margin = 0.12 * length_px + 4
        middle = complex(round(margin - turned.real.min()), round(margin - turned.imag.min()))
        points = (turned + middle).view(np.float64).reshape(-1, 2)
        columns, rows = (points.max(axis=0) + margin).astype(int)
        layer = np.zeros((rows, columns, 4), np.uint8)
        fixed = np.round(points * 2**_SUBPIXEL_BITS).astype(np.int32)
        start = 0
        for part in parts:
            shape = fixed[start : start + len(part.points)]
            start += len(part.points)
            colour = [*np.minimum(self._colour * (part.tone * light), 255).tolist(), 255]
            if not part.thickness:
                cv2.fillConvexPoly(layer, shape, colour, cv2.LINE_AA, _SUBPIXEL_BITS)
                continue
            # A line thinner than a pixel is drawn fainter instead.
            width_px = part.thickness * self._build.lines * length_px
            opacity = min(width_px / 1.3, 1.0) * self._build.limb_opacity
            colour = [channel * opacity for channel in colour]
            thickness = max(1, round(width_px - 0.7))
            cv2.polylines(layer, [shape], False, colour, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)
        return layer, middle

    def _sway(self, which: int, time_s: float, rate: float) -> float:
        return math.sin(rate * time_s + self._phases[which])

    def _during(self, share: float, which: int, time_s: float) -> bool:
        return (time_s / 2.3 + self._phases[which]) % 1 < share

    def _parts(self, time_s: float) -> Iterator[Part]:
        stride = 2 * math.pi * self._walk.pose(time_s).walked_px / (0.55 * self._walk.length_px)
        for side in (-1, 1):
            yield from self._limbs(side, stride + (side + 1) * math.pi / 2, time_s)
        bend = _ray(0.07 * self._sway(0, stride, 0.5))
        yield from self._tail(bend, time_s)
        girth, tones = self._girth, self._tones
        yield Part([p * bend for p in _oval(-0.17, 0.33, girth)], tones[0])
        for x in (-0.37, -0.28, -0.19, -0.1):
            half = girth * math.sqrt(1 - ((x + 0.17) / 0.33) ** 2) * 0.85
            yield Part([complex(x, -half) * bend, complex(x, half) * bend], tones[1], 0.022)
        yield Part(_oval(0.03, 0.2, girth * 0.8), tones[2])
        yield Part(_oval(0.23, 0.13, girth * self._build.waist), tones[3])
        yield Part(_oval(0.405, 0.095, girth * self._build.waist * 0.85), tones[4])

    def _tail(self, bend: complex, time_s: float) -> Iterator[Part]:
        tip = -0.48 * bend
        for side in (-1, 1):
            angle = side * (self._splay + 0.07 * self._sway(1, time_s, 2.0 + side))
            root = tip + (0.03 + 0.03j * side) * bend
            half = root - _ray(-angle) * bend * self._cerci / 2
            end = half - _ray(-angle * 1.12) * bend * self._cerci / 2
            yield Part([root, half], self._tones[5], 0.02)
            yield Part([half, end], self._tones[5], 0.011)
        if self._wing_tips:
            point = tip - self._wing_tips * bend
            yield Part([tip * 0.8 + 0.035j, point, tip * 0.8 - 0.035j], self._tones[2])
        if self._ovipositor and not self._during(self._hiding, 2, time_s):
            end = tip - _ray(0.07 * self._sway(2, time_s, 1.1)) * bend * self._ovipositor
            yield Part([tip, end], self._tones[6], self._ovipositor_width)

    def _limbs(self, side: int, stride: float, time_s: float) -> Iterator[Part]:
        tone = self._tones[7]

        def jointed(root: complex, *bones: tuple[float, float]) -> list[complex]:
            joints = [root]
            for length, angle in bones:
                joints.append(joints[-1] + length * self._build.legs * _ray(angle))
            return [complex(joint.real, joint.imag * side) for joint in joints]

        sweep = 0.45 + 0.4 * self._sway(4 + (side > 0), time_s, 2.7)
        curve = [(self._antennae / 4, sweep + 0.13 * n) for n in range(4)]
        yield Part(jointed(0.48 + 0.03j, *curve), tone, 0.008)
        swing = 0.35 * math.sin(stride)
        yield Part(jointed(0.26 + 0.08j, (0.17, 1.1 + swing), (0.22, 0.5 + swing)), tone, 0.026)
        yield Part(jointed(0.13 + 0.09j, (0.19, 1.6 - swing), (0.24, 2.1 - swing)), tone, 0.026)
        if side == self._lost_leg:
            return
        thigh, shin = 2.55 - self._build.knees_out + 0.5 * swing, 2.85 + swing
        if side == 1 and self._during(self._dragging, 3, time_s):
            thigh, shin = 2.95, 3.28
        hip, knee, heel, toe = jointed(0.02 + 0.08j, (0.46, thigh), (0.4, shin), (0.16, shin - 0.1))
        thigh_axis = (knee - hip) / 0.46
        yield Part([(hip + knee) / 2 + p * thigh_axis for p in _oval(0, 0.24, self._femur)], tone)
        yield Part([knee, heel, toe], tone, 0.022)


def _ray(angle: float) -> complex:
    return complex(math.cos(angle), math.sin(angle))


def _oval(x: float, half_length: float, half_width: float) -> list[complex]:
    return list(x + half_length * _CIRCLE.real + 1j * half_width * _CIRCLE.imag)

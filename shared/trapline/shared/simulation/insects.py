"""Drawn flies and moths, seen from above."""

import cv2
import numpy as np

from trapline.shared.vision.arrays import Floats, Image

_CANVAS_PX = 192


class _Pen:
    """Draws on a B, G, R, A canvas in body lengths, with the head towards +x before turning."""

    def __init__(self, heading: float) -> None:
        self.canvas = np.zeros((_CANVAS_PX, _CANVAS_PX, 4), np.uint8)
        cos, sin = np.cos(heading), np.sin(heading)
        self._axes = np.array([[cos, sin], [-sin, cos]]) * _CANVAS_PX * 0.45

    def _pixels(self, points: object) -> Image:
        placed: Image = (np.asarray(points) @ self._axes + _CANVAS_PX / 2).astype(np.int32)
        return placed

    def shape(self, points: object, colour: Floats, alpha: float = 255) -> None:
        cv2.fillPoly(self.canvas, [self._pixels(points)], (*colour.tolist(), alpha))

    def line(self, points: object, colour: Floats, width_px: int) -> None:
        cv2.polylines(self.canvas, [self._pixels(points)], False, (*colour.tolist(), 255), width_px)

    def oval(
        self, x: float, y: float, half: tuple[float, float], colour: Floats,
        turn: float = 0, alpha: float = 255,
    ) -> None:  # fmt: skip
        angles = np.linspace(0, 2 * np.pi, 24)
        rim = (half[0] * np.cos(angles) + 1j * half[1] * np.sin(angles)) * np.exp(1j * turn)
        self.shape(np.stack([x + rim.real, y + rim.imag], 1), colour, alpha)

    def sprite(self, length_px: float) -> Image:
        left, top, width, height = cv2.boundingRect(self.canvas[..., 3])
        scale = length_px / max(width, height)
        size = max(2, round(width * scale)), max(2, round(height * scale))
        cut = self.canvas[top : top + height, left : left + width]
        # Colours are multiplied by alpha, or resizing would darken the rim.
        weighted = cv2.cvtColor(cut, cv2.COLOR_RGBA2mRGBA)
        return cv2.resize(
            weighted, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        )


def draw_fly(random: np.random.Generator, length_px: float) -> Image:
    """A stuck fly, as premultiplied B, G, R, A that just fills its box."""
    pen = _Pen(random.uniform(0, 2 * np.pi))
    body = np.array([12, 20, 26]) * random.uniform(0.6, 2.2) + random.uniform(0, 10, 3)
    plump = random.uniform(0.1, 0.17)
    for side in (-1, 1):
        turn = side * random.uniform(1.9, 2.8)
        x, y = 0.15 + 0.4 * np.cos(turn), 0.4 * np.sin(turn)
        pen.oval(x, y, (0.42, 0.15), body + 35, turn, alpha=random.uniform(70, 120))
        pen.line([(0.15, 0), (0.15 + 0.6 * np.cos(turn), 0.6 * np.sin(turn))], body + 45, 1)
        for angle in (0.8, 1.5, 2.2):
            knee = 0.15 + 0.32 * np.exp(1j * side * (angle + random.normal(0, 0.2)))
            foot = knee + 0.28 * np.exp(1j * side * (angle + random.normal(0, 0.7)))
            pen.line([(0.15, 0), (knee.real, knee.imag), (foot.real, foot.imag)], body, 2)
        pen.line([(0.45, 0), (0.62, side * 0.1)], body, 1)
    pen.oval(-0.25, 0, (0.32, plump), body * 1.5, random.normal(0, 0.15))
    pen.oval(0.15, 0, (0.19, plump * 1.15), body)
    pen.oval(0.41, 0, (0.09, plump * 0.9), body + np.array([0, 0, 25]))
    return pen.sprite(length_px)


def draw_crane_fly(random: np.random.Generator) -> tuple[Image, Floats]:
    """A slender fly at rest on long legs, and the outline of its body and wings."""
    pen = _Pen(0)
    body = np.array([35, 55, 80]) * random.uniform(0.4, 1.8) + random.uniform(0, 15, 3)
    slender, span = random.uniform(0.025, 0.055), random.uniform(0.35, 0.55)
    spread = random.choice([random.uniform(1.5, 2.2), random.uniform(2.5, 3.1)])
    for side in (-1, 1):
        turn = side * (spread + random.normal(0, 0.08))
        x, y = 0.15 + span / 2 * np.cos(turn), span / 2 * np.sin(turn)
        pen.oval(x, y, (span / 2, 0.06), body + 20, turn, alpha=random.uniform(45, 190))
    pen.oval(-0.12, 0, (0.27, slender), body * 1.2)
    pen.oval(0.17, 0, (0.09, slender * 1.4), body)
    pen.oval(0.29, 0, (0.035, 0.03), body * 0.6)
    outline = cv2.convexHull(cv2.findNonZero(pen.canvas[..., 3])).reshape(-1, 2) + 0.5
    for angle in np.outer((-1, 1), (0.55, 1.5, 2.4)).ravel():
        knee = 0.15 + 0.4 * np.exp(1j * (angle + random.normal(0, 0.2)))
        foot = knee + 0.5 * np.exp(1j * (angle + random.normal(0, 0.6)))
        pen.line([(0.15, 0), (knee.real, knee.imag), (foot.real, foot.imag)], body, 1)
    return cv2.cvtColor(pen.canvas, cv2.COLOR_RGBA2mRGBA), outline


def draw_moth(random: np.random.Generator, length_px: float) -> Image:
    """A resting moth, as premultiplied B, G, R, A that just fills its box."""
    pen = _Pen(random.uniform(0, 2 * np.pi))
    tones = np.array([(60, 85, 115), (85, 95, 105), (70, 140, 185), (45, 55, 80), (110, 160, 130)])
    wing = tones[random.integers(len(tones))] * random.uniform(0.75, 1.25)
    span, sweep = random.uniform(0.3, 0.85), random.uniform(0.2, 0.5)
    bands = random.uniform(0.3, 0.9, 3)
    for side in (-1, 1):
        root, tip, hind = np.array(
            [(0.42, side * 0.06), (-sweep, side * span), (-0.5, side * 0.03)]
        )
        shoulder = (root + tip) / 2 + (0.08, side * 0.06)
        corner = (tip + hind) / 2 + (-0.1, side * 0.05)
        pen.shape([root, shoulder, tip, corner, hind], wing)
        for band, shade in zip(bands, (0.55, 1.3, 0.7), strict=True):
            pen.line([root + band * (p - root) for p in (tip, corner, hind)], wing * shade, 3)
        x, y = root + 0.5 * (corner - root)
        pen.oval(x, y, (0.05, 0.04), wing * 0.45)
        pen.line([(0.5, 0), (0.58, side * 0.1), (0.55, side * 0.22)], wing * 0.5, 1)
    pen.oval(0.0, 0, (0.42, 0.05), wing * 0.75)
    pen.oval(0.35, 0, (0.17, 0.11), wing * 0.65)
    mottle = cv2.resize(random.normal(1, 0.1, (48, 48)), (_CANVAS_PX, _CANVAS_PX))[..., None]
    pen.canvas[..., :3] = np.clip(pen.canvas[..., :3] * mottle, 0, 255)
    return pen.sprite(length_px)


def paste(canvas: Image, sprite: Image, left: int, top: int) -> None:
    """Lay a premultiplied B, G, R, A sprite on `canvas`; what falls outside is lost."""
    under = canvas[max(top, 0) : max(top + sprite.shape[0], 0),
                   max(left, 0) : max(left + sprite.shape[1], 0)]  # fmt: skip
    if under.size:
        over = sprite[max(-top, 0) :, max(-left, 0) :][: under.shape[0], : under.shape[1]]
        clear = cv2.cvtColor(255 - over[..., 3], cv2.COLOR_GRAY2BGR)
        colour = cv2.cvtColor(over, cv2.COLOR_BGRA2BGR)
        under[:] = cv2.add(cv2.multiply(under, clear, scale=1 / 255), colour)

"""Drawn things that are not insects: writing, fibres, stains, dew, screws, rulers and rims."""

import string
from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from trapline.models.detector.poses import log_uniform
from trapline.shared.simulation.insects import paste
from trapline.shared.vision.arrays import Floats, Image

Colour = tuple[float, ...]
Clutter = Callable[[Image, Generator], None]


def writing(canvas: Image, random: Generator) -> None:
    """Marker pen or print, from the size of an insect to that of the crop."""
    side = len(canvas)
    mask = np.zeros((side, side), np.uint8)
    height_px = log_uniform(random, 12, 170)
    width_px = max(1, round(height_px * random.uniform(0.05, 0.15)))
    ink = random.uniform(120, 255)
    x, y = random.uniform(-0.1, 0.5) * side, random.uniform(0.2, 0.8) * side
    for _ in range(random.integers(1, 6)):
        if random.random() < 0.4:
            letter = str(random.choice(list(string.ascii_letters + string.digits * 3 + ":/-")))
            font = int(random.integers(8))
            cv2.putText(
                mask, letter, (int(x), int(y + height_px / 2)), font, height_px / 24, 255, 1
            )
        else:
            for _ in range(random.integers(1, 4)):
                stroke = _curve(random, int(random.integers(2, 6))) * (0.65, 1) * height_px
                points = (stroke + np.array([x, y - height_px / 2])).astype(np.int32)
                cv2.polylines(mask, [points], random.random() < 0.15, ink, width_px, cv2.LINE_AA)
                # Ink pools where the pen comes to rest.
                x_end, y_end = points[-1].tolist()
                pool_px = width_px // 2 + 1, round(width_px * random.uniform(0.15, 0.6))
                cv2.ellipse(mask, (x_end, y_end), pool_px, random.uniform(0, 180), 0, 360, 255, -1)
        x += height_px * random.uniform(0.7, 1.5)
    turn = cv2.getRotationMatrix2D((side / 2, side / 2), random.uniform(0, 360), 1)
    _tint(canvas, cv2.warpAffine(mask, turn, (side, side)), _ink(random), random.uniform(0.5, 1))


def stamp(canvas: Image, random: Generator) -> None:
    """The date and time that a camera writes in a corner, light with a dark rim."""
    lines = [
        "{}{:02}-{:02}-{:02}".format(random.choice(["", "20"]), *random.integers(60, size=3)),
        "{:02}:{:02}:{:02}-{:02}".format(*random.integers(60, size=4)),
    ][: random.integers(1, 3)]
    text = np.zeros((18 * len(lines) + 2, 130), np.uint8)
    for row, line in enumerate(lines, 1):
        cv2.putText(text, line, (2, 18 * row - 3), cv2.FONT_HERSHEY_SIMPLEX, 0.55, 255, 1)
    rim = cv2.dilate(text, np.ones((random.integers(2, 6),) * 2, np.uint8))
    scale = 0.11 * 9 ** (random.random() ** 2)
    sprite = cv2.resize(
        np.dstack([text, text, text, rim]), None, None, scale, scale, cv2.INTER_AREA
    )
    corner = len(canvas) - np.array(sprite.shape[1::-1]) - random.integers(4)
    left, top = np.where(random.random(2) < 0.6, corner, corner * random.random(2)).astype(int)
    paste(canvas, sprite, left, top)


def fibres(canvas: Image, random: Generator) -> None:
    mask = np.zeros(canvas.shape[:2], np.uint8)
    for _ in range(random.integers(1, 4)):
        points = _curve(random, 4) * random.uniform(25, 160) + random.uniform(-20, len(mask), 2)
        cv2.polylines(mask, [points.astype(np.int32)], False, 255, 1, cv2.LINE_AA)
    _tint(canvas, mask, _ink(random), random.uniform(0.2, 0.8))


def specks(canvas: Image, random: Generator) -> None:
    mask = np.zeros(canvas.shape[:2], np.uint8)
    for x, y, a, b, turn in random.random((random.integers(2, 25), 5)):
        centre = int(x * len(mask)), int(y * len(mask))
        cv2.ellipse(mask, centre, (int(a * a * 4), int(b * 2.5)), turn * 180, 0, 360, 255, -1)
    _tint(canvas, cv2.blur(mask, (2, 2)), _ink(random), random.uniform(0.3, 0.9))


def stain(canvas: Image, random: Generator) -> None:
    mask = np.zeros(canvas.shape[:2], np.uint8)
    centre, radius = random.uniform(0, len(mask), 2), random.uniform(4, 30)
    for _ in range(random.integers(1, 5)):
        x, y = centre + random.normal(0, radius * 0.7, 2)
        cv2.circle(mask, (int(x), int(y)), int(radius * random.uniform(0.4, 1)), 255, -1)
    blur = int(radius * random.uniform(0.15, 1)) + 2
    colour = tuple(np.sort(random.uniform(10, 150, 3)))
    _tint(canvas, cv2.blur(mask, (blur, blur)), colour, random.uniform(0.08, 0.35))


def crumb(canvas: Image, random: Generator) -> None:
    """A seed, a flake or a smudge: an insect's size and darkness, without its parts."""
    mask = np.zeros(canvas.shape[:2], np.uint8)
    for _ in range(random.integers(1, 4)):
        size_px = 8 * 6 ** random.random()
        corners = int(random.integers(4, 12))
        rim = np.exp(1j * np.sort(random.uniform(0, 2 * np.pi, corners))) * random.uniform(
            0.6, 1, corners
        )
        rim = (rim.real + 1j * rim.imag * random.uniform(0.5, 1)) * np.exp(
            1j * random.uniform(0, 7)
        )
        points = np.stack([rim.real, rim.imag], 1) * size_px / 2 + random.uniform(0, len(mask), 2)
        cv2.fillPoly(mask, [points.astype(np.int32)], int(random.uniform(120, 255)), cv2.LINE_AA)
    blurred = cv2.GaussianBlur(mask, (0, 0), 0.5 * 7 ** random.random())
    _tint(canvas, blurred, _ink(random), random.uniform(0.15, 0.9))


def dew(canvas: Image, random: Generator) -> None:
    light, dark = np.zeros((2, *canvas.shape[:2]), np.uint8)
    largest = random.uniform(4, 18)
    for x, y, size in random.random((random.integers(3, 40), 3)):
        centre, radius = (int(x * len(light)), int(y * len(light))), int(2 + size * largest)
        cv2.circle(light, centre, radius, int(random.uniform(100, 255)), -1)
        cv2.ellipse(dark, centre, (radius, radius), 0, 20, random.uniform(120, 380), 255, 1)
    _tint(canvas, cv2.blur(light, (3, 3)), (235, 245, 235), random.uniform(0.05, 0.3))
    _tint(canvas, cv2.blur(dark, (3, 3)), (20, 30, 30), random.uniform(0, 0.45))


def screw(canvas: Image, random: Generator) -> None:
    """A screw head, a pin or a hole."""
    x, y = (int(v) for v in random.uniform(0, len(canvas), 2))
    radius, metal = int(random.uniform(4, 22)), random.uniform(10, 210)
    cv2.circle(canvas, (x + 1, y + 2), radius + 1, (metal * 0.4,) * 3, -1, cv2.LINE_AA)
    cv2.circle(canvas, (x, y), radius, tuple(metal + random.normal(0, 8, 3)), -1, cv2.LINE_AA)
    angle = random.uniform(0, np.pi)
    for slot in range(random.integers(3)):
        arm = 0.6 * radius * np.exp(1j * (angle + slot * np.pi / 2))
        ends = [(int(x + sign * arm.real), int(y + sign * arm.imag)) for sign in (-1, 1)]
        cv2.line(canvas, ends[0], ends[1], (metal * 0.3,) * 3, 1 + radius // 6, cv2.LINE_AA)


def ruler(canvas: Image, random: Generator) -> None:
    """A scale bar with ticks, chequers or colour patches."""
    length, width = int(random.uniform(50, 260)), int(random.uniform(10, 44))
    bar = np.full((width, length, 4), 255, np.uint8)
    bar[..., :3] = random.uniform(150, 255) + random.uniform(-25, 0, 3)
    style, step = random.integers(3), int(random.uniform(3, 9))
    for index, x in enumerate(range(2, length, step if style == 0 else width // 2)):
        if style == 0:
            bar[: width // (2 if index % 5 == 0 else 4), x, :3] = 20
            if index % 10 == 0:
                cv2.putText(bar, str(index), (x, width - 2), 0, width / 70, (20, 20, 20, 255))
        else:
            row = index % 2 * (width // 2)
            colour = 20 if style == 1 else random.uniform(0, 255, 3)
            bar[row : row + width // 2, x : x + width // 2, :3] = colour
    angle = random.choice([0, 90]) + random.normal(0, 12)
    turn: Floats = cv2.getRotationMatrix2D((length / 2, width / 2), angle, 1)
    turn[:, 2] += random.uniform(0, len(canvas), 2) - (length / 2, width / 2)
    paste(canvas, cv2.warpAffine(bar, turn, canvas.shape[:2]), 0, 0)


def rim(canvas: Image, random: Generator) -> None:
    """The edge or corner of a screen or a tray, with darkness or a frame beyond it."""
    side = len(canvas)
    mask = np.zeros((side, side), np.uint8)
    depth = int(random.uniform(0.03, 0.45) * side)
    if random.random() < 0.7:
        mask[:depth] = 255
        if random.random() < 0.4:
            mask[:, : int(random.uniform(0.03, 0.4) * side)] = 255
        if random.random() < 0.3:
            mask[: max(0, depth - int(random.uniform(2, 14)))] = 0
    else:
        radius = int(random.uniform(0.5, 3) * side)
        cv2.circle(mask, (int(random.uniform(0, side)), depth + radius), radius, 255, -1)
        mask = 255 - mask
    angle = 90 * random.integers(4) + random.normal(0, 6)
    turn = cv2.getRotationMatrix2D((side / 2, side / 2), angle, 1)
    turned = cv2.warpAffine(mask, turn, (side, side), borderMode=cv2.BORDER_REPLICATE)
    blur = int(random.choice([1, 2, 3, 9, 25]))
    _tint(canvas, cv2.blur(turned, (blur, blur)), _ink(random), random.uniform(0.5, 1))


def _curve(random: Generator, corners: int) -> Image:
    """A smooth stroke within the unit square."""
    path = random.random((corners, 1, 2)).astype(np.float32)
    return cv2.resize(path, (1, 8 * corners), interpolation=cv2.INTER_CUBIC)[:, 0]


def _ink(random: Generator) -> Colour:
    colour = random.uniform(0, 45) + random.uniform(0, 12, 3)
    if random.random() < 0.3:
        colour[random.integers(3)] += random.uniform(40, 140)
    return tuple(colour)


def _tint(canvas: Image, mask: Image, colour: Colour, strength: float) -> None:
    left, top, width, height = cv2.boundingRect(mask)
    if width:
        cut = cv2.cvtColor(mask[top : top + height, left : left + width], cv2.COLOR_GRAY2BGR)
        gains = np.array([*colour, 255], np.float32)[:, None] * strength / 255
        paste(canvas, cv2.transform(cut, np.pad(gains, ((0, 0), (0, 2)))), left, top)

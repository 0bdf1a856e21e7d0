"""Insects put on a simulated light screen.

On the few real screens nearly everything large is a moth, so a head would learn that from the
ground and the camera alone. Here moths and other insects get the same grounds and cameras.
"""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from trapline.models.classifier.copies import compressed
from trapline.models.detector.poses import log_uniform
from trapline.shared.identification.encoder import square
from trapline.shared.simulation.insects import paste
from trapline.shared.vision.arrays import Floats, Image

_WORK_PX = 160
_LENGTHS_PX = 56, 170


def lifted(photo: Image) -> Image | None:
    """A photo's insect as premultiplied B, G, R, A, if it parts cleanly from its ground."""
    scale = _WORK_PX / max(photo.shape[:2])
    small = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    height, width = small.shape[:2]
    marks = np.full((height, width), cv2.GC_BGD, np.uint8)
    marks[4:-4, 4:-4] = cv2.GC_PR_BGD
    marks[height // 4 : -height // 4, width // 4 : -width // 4] = cv2.GC_PR_FGD
    cv2.setRNGSeed(0)
    cv2.grabCut(small, marks, (0, 0, 0, 0), np.zeros((1, 65)), np.zeros((1, 65)), 2,
                cv2.GC_INIT_WITH_MASK)  # fmt: skip
    _, parts, sizes, _ = cv2.connectedComponentsWithStats(marks & 1)
    areas = sizes[1:, cv2.CC_STAT_AREA]
    if areas.max(initial=0) < max(0.03 * marks.size, 0.85 * areas.sum()):
        return None
    body = parts == 1 + areas.argmax()
    if body.sum() - body[5:-5, 5:-5].sum() > 8:  # it took its twig or its leaf along
        return None
    return _sprite(small, cv2.GaussianBlur(body.astype(np.float32), (0, 0), 0.7))


def lifted_from_card(crop: Image, random: np.random.Generator) -> Image:
    """A card shows how much light an insect stops, but not its colour, so it is given one."""
    lightness = square(crop, _WORK_PX)[..., 1:].mean(axis=2)
    stopped = 1 - lightness / max(float(np.percentile(lightness, 70)), 1)
    alpha = (1.5 * stopped / max(stopped.max(), 0.01) - 0.15).clip(0, 1)
    return _sprite(_brown(random) * (1.6 - stopped[..., None]), alpha)


def drawn_caddisfly(random: np.random.Generator) -> Image:
    """What is most often taken for a moth on a screen: narrow, with long legs and feelers."""
    head, length = complex(80, 42), 100
    half_width = length * random.uniform(0.07, 0.17)
    along = np.array([0, 0.03, 0.07, 0.1, 0.18, 0.4, 0.7, 0.9, 0.97, 1])
    across = np.array([0.02, 0.04, 0.045, 0.035, 0.06, 0, 0, 0, 0, 0]) * length
    across[5:] = np.array([0.85, 1, 0.95, 0.7, 0.4]) * half_width
    side = head + across + 1j * along * length
    fork = head + 1j * length * random.choice([1, random.uniform(0.75, 0.95)])
    alpha = np.zeros((_WORK_PX,) * 2, np.uint8)
    cv2.fillPoly(alpha, [_pixels([*side, fork, *(160 - side.conj())[::-1]])], 255, cv2.LINE_AA)
    for sign in (-1, 1):
        limbs = [(0.01, random.uniform(1, 1.5), 0.4)]
        limbs += [(0.14, 0.4, 0.22), (0.22, -0.1, 0.3), (0.38, -0.8, 0.32)]
        for root, angle, reach in limbs:
            bends = angle + random.normal(0, 0.25, 2).cumsum()
            steps = reach * length / 2 * (sign * np.cos(bends) - 1j * np.sin(bends))
            joints = head + 1j * root * length + np.array([0, *steps.cumsum()])
            cv2.polylines(alpha, [_pixels(joints)], False, 230, 1, cv2.LINE_AA)
    mottle = 1 + random.uniform(0.1, 0.5) * _noise(random, _WORK_PX, 1.3, 2.5)
    mottle[:, 79:81] *= 0.6  # where the wings meet
    return _sprite(_brown(random) * mottle[..., None], alpha / np.float32(255))


def on_screen(sprite: Image, random: np.random.Generator) -> Image:
    """At any angle, with a shadow, on cloth of any tint, and framed as a trap frames it."""
    insect, body_px = _posed(sprite, random)
    side = round(body_px * random.uniform(1, 1.4))
    cloth = 1 + random.uniform(0.005, 0.04) * _noise(random, side, 1, random.uniform(1, 2))
    colour = random.uniform(165, 240) * random.uniform((0.93, 0.97, 0.95), (1.07, 1.02, 1.03))
    ground = (cloth[..., None] * colour).clip(0, 255).astype(np.uint8)
    corner = np.full(2, (side - len(insect)) // 2)
    shadow = cv2.blur(insect, (5, 5)) * np.array([0, 0, 0, random.uniform(0, 0.5)])
    paste(ground, shadow.astype(np.uint8), *(corner + random.integers(-3, 4, 2)))
    paste(ground, insect, *corner)
    return _through_webcam(ground, random)


def _through_webcam(crop: Image, random: np.random.Generator) -> Image:
    """Some screens' cameras blur. Others ink in every edge and deepen the colours."""
    light = cv2.GaussianBlur(crop / np.float32(255), (0, 0), random.uniform(0.4, 1.2))
    if random.random() < 0.6:
        grey = light.mean(axis=2, keepdims=True)
        edges = grey - cv2.GaussianBlur(grey, (0, 0), random.uniform(1.2, 2.2))[..., None]
        inked = np.where(edges < 0, random.uniform(2, 7), random.uniform(0.5, 2)) * edges
        light = grey + (light - grey) * random.uniform(1, 1.7) + inked.clip(-0.3, 0.15)
        light = light.clip(0, 1) ** (random.uniform(1, 1.4) * np.array([1, 1.08, 0.96]))
    return compressed((light.clip(0, 1) * 255).astype(np.uint8), int(random.integers(65, 95)))


def _posed(sprite: Image, random: np.random.Generator) -> tuple[Image, int]:
    """Turned, scaled and centred in a square, with the side of the box round body and wings."""
    middle = np.array(sprite.shape[1::-1]) / 2
    turn = cv2.getRotationMatrix2D(tuple(middle), random.uniform(0, 360), 1)
    turn[:, 2] += _WORK_PX - middle
    turned = cv2.warpAffine(sprite, turn, (2 * _WORK_PX,) * 2)
    bulk = cv2.blur(turned[..., 3], (5, 5))  # legs fade
    left, top, width, height = cv2.boundingRect((bulk >= bulk.max() / 2).astype(np.uint8))
    body_px = round(log_uniform(random, *_LENGTHS_PX))
    scale = body_px / max(width, height)
    centre = np.array([left + width / 2, top + height / 2])
    place = np.column_stack([scale * np.eye(2), body_px - scale * centre])
    return cv2.warpAffine(turned, place, (2 * body_px,) * 2), body_px


def _sprite(colours: Floats, alpha: Floats) -> Image:
    weighted = np.dstack([colours * alpha[..., None], alpha * 255])
    return weighted.clip(0, 255).astype(np.uint8)


def _brown(random: np.random.Generator) -> Floats:
    warmth = random.uniform(0.1, 1)
    colour: Floats = random.uniform(30, 130) * (1 + warmth * np.array([-0.4, -0.1, 0.35]))
    return colour


def _noise(random: np.random.Generator, side: int, across_px: float, down_px: float) -> Floats:
    noise = cv2.GaussianBlur(random.normal(size=(side, side)), (0, 0), across_px, sigmaY=down_px)
    scaled: Floats = noise / noise.std()
    return scaled


def _pixels(points: ArrayLike) -> Image:
    return np.stack([np.real(points), np.imag(points)], axis=1).round().astype(np.int32)

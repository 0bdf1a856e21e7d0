"""Insects lifted from their photos, to be pasted on other backgrounds."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from trapline.models.labels.photo import Label, LabelledPhoto
from trapline.shared.simulation.insects import draw_crane_fly
from trapline.shared.vision import boxes
from trapline.shared.vision.arrays import Floats, Image
from trapline.shared.vision.picture import Picture, resize

_LARGEST_PX = 200
_MARGIN_PX = 4


@dataclass(frozen=True)
class Cutout:
    sprite: Image  # premultiplied B, G, R, A
    label: Label  # in the sprite's pixels

    @classmethod
    def of_sprite(cls, sprite: Image) -> "Cutout":
        solid = cv2.findNonZero((sprite[..., 3] > 40).astype(np.uint8))
        hull = cv2.convexHull(solid).reshape(-1, 2).astype(np.float32) + 0.5
        return cls(sprite, Label(hull, outlined=True))


def drawn_crane_fly(random: np.random.Generator) -> Cutout:
    """Its box goes round body and wings, as on screens, and leaves out the long legs."""
    sprite, outline = draw_crane_fly(random)
    return Cutout(sprite, Label(outline, outlined=True))


def lone_labels(photo: LabelledPhoto, width: int, height: int) -> Iterator[Label]:
    """The insects that touch neither another one nor the frame's edge."""
    every = np.array([label.box for label in photo.labels]).reshape(-1, 4)
    for label, box in zip(photo.labels, every, strict=True):
        alone = np.count_nonzero(boxes.shared_areas(box, every)) == 1
        if alone and _clear_of_edge(box, width, height) and not label.ignored:
            yield label


def debris_labels(pixels: Image, photo: LabelledPhoto) -> Iterator[Label]:
    """The outlines of dark things that nobody marked as insects."""
    height, width = pixels.shape[:2]
    grey = cv2.blur(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY), (3, 3))
    card = cv2.resize(cv2.medianBlur(resize(grey, width // 8, height // 8), 15), (width, height))
    dark = cv2.dilate((grey < card * np.float32(0.92)).astype(np.uint8), np.ones((5, 5), np.uint8))
    marked = np.array([label.box for label in photo.labels]).reshape(-1, 4)
    for rim in cv2.findContours(dark, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        if 18 <= max(cv2.boundingRect(rim)[2:]) <= _LARGEST_PX:
            label = Label(cv2.convexHull(rim).reshape(-1, 2).astype(np.float32), outlined=True)
            if (
                _clear_of_edge(label.box, width, height)
                and not boxes.shared_areas(label.box, marked).any()
            ):
                yield label


def _clear_of_edge(box: Floats, width: int, height: int) -> bool:
    return bool(min(*box[:2], width - box[2], height - box[3]) > 2 * _MARGIN_PX)


def silhouette(pixels: Image, label: Label) -> Cutout | None:
    """A dark insect on a card, kept as how much light it stops, so that its wings stay clear."""
    left, top, right, bottom = label.box.astype(int) + np.array([-1, -1, 1, 1]) * _MARGIN_PX
    patch = pixels[top:bottom, left:right]
    grey = cv2.cvtColor(patch, cv2.COLOR_BGR2GRAY).astype(np.float32)
    border = _border(grey)
    card = float(np.median(border))
    stopped = np.clip(1 - grey / max(card, 1) - 0.02, 0, 1)
    if stopped.max() < 0.2 or np.percentile(np.abs(border - card), 90) > 0.08 * card:
        return None  # too faint to lift, or lying on dirt or print
    points = label.points - np.array([left, top], np.float32)
    inside: Floats = np.zeros(grey.shape, np.float32)
    cv2.fillPoly(inside, [points.round().astype(np.int32)], 1)
    inside = cv2.blur(cv2.dilate(inside, np.ones((3, 3), np.uint8)), (3, 3))
    alpha = np.clip(stopped * inside * 0.9 / stopped.max(), 0, 1)[..., None]
    sprite = (alpha * (10, 18, 24, 255)).astype(np.uint8)
    return Cutout(sprite, Label(points, label.outlined))


def solid_from_box(pixels: Image, label: Label) -> Cutout | None:
    """An opaque insect on a plain screen, kept only if what is lifted fills its box."""
    box = label.box
    margin = 0.15 * boxes.lengths(box)
    left, top, right, bottom = np.maximum(box + np.array([-1, -1, 1, 1]) * margin, 0).astype(int)
    patch = pixels[top:bottom, left:right]
    cutout = _solid(patch)
    if cutout is None:
        return None
    found = cutout.label.box * patch.shape[1] / cutout.sprite.shape[1] + (left, top, left, top)
    return cutout if boxes.iou(found, box) > 0.75 else None


def solid_from_portrait(picture: Picture) -> Cutout | None:
    """The one insect in the middle of a photo, if the background is plain enough to tell."""
    return _solid(picture.pixels())


def _solid(patch: Image) -> Cutout | None:
    scale = min(1.0, _LARGEST_PX / max(patch.shape[:2]))
    patch = resize(patch, round(patch.shape[1] * scale), round(patch.shape[0] * scale))
    side = max(patch.shape[:2])
    lab = cv2.cvtColor(cv2.GaussianBlur(patch, (0, 0), max(0.6, side / 170)), cv2.COLOR_BGR2Lab)
    # A shadow changes lightness alone, so colour counts for more.
    offset = (lab - np.median(_border(lab), axis=0)) * (1, 3, 3)
    distance = np.linalg.norm(offset, axis=2).astype(np.float32)
    unevenness = float(np.percentile(_border(distance), 85))
    if unevenness > 22:
        return None
    mask = (distance > max(16, 1.8 * unevenness)).astype(np.uint8)
    mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    # A box goes round body and wings, so legs and antennae are opened away before measuring it.
    thin = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side // 44 * 2 + 3,) * 2)
    bodies = cv2.findContours(
        cv2.morphologyEx(mask, cv2.MORPH_OPEN, thin), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )[0]
    if not bodies:
        return None
    rim = max(bodies, key=cv2.contourArea)
    hull, area = cv2.convexHull(rim), cv2.contourArea(rim)
    body = cv2.drawContours(np.zeros_like(mask), [rim], 0, 1, -1)
    if area < 0.1 * body.size or area < 0.8 * cv2.contourArea(hull) or _border(body).mean() > 0.02:
        return None
    _, parts = cv2.connectedComponents(cv2.bitwise_or(mask, body))
    limbs = (parts == parts[body > 0][0]) * np.clip(distance / 70, 0, 1)
    alpha = cv2.GaussianBlur(np.maximum(limbs, cv2.erode(body, np.ones((2, 2)))), (3, 3), 0.6)
    sprite = np.dstack([patch * alpha[..., None], alpha * 255]).astype(np.uint8)
    return Cutout(sprite, Label(hull.reshape(-1, 2).astype(np.float32) + 0.5, outlined=True))


def _border(patch: Image) -> Floats:
    return np.concatenate([patch[0], patch[-1], patch[:, 0], patch[:, -1]]).astype(np.float32)

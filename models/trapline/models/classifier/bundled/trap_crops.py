"""Labelled boxes on real cards and screens, and the crops that they give.

`crop-labels.csv` is model-labelled, from contact sheets. Its insects are boxes of the data sets,
sorted into "fly" where wings and build show it and plain "insect" where they do not. Its debris
is dark marks and blank patches that touch no box; "unclear" marks could be unlabelled insects.
The blue sheet has no boxes of its own, so the clearest of its insects were given some.
"""

import csv
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from trapline.shared.vision.arrays import Image
from trapline.shared.vision.picture import Picture


@dataclass(frozen=True, order=True)
class LabelledBox:
    photo: str  # under the data folder
    box: tuple[float, ...]
    label: str


def model_labelled(data: Path, split: str) -> list[LabelledBox]:
    """The boxes of "train" (with the empty cards and the blue sheet) or of "val"."""
    lines = Path(__file__).with_name("crop-labels.csv").read_text().splitlines()
    boxes = []
    for row in csv.DictReader(line for line in lines if not line.startswith("#")):
        folder = row["photo"].rpartition("/")[0]
        if folder.endswith("/val") == (split == "val"):
            box = row["own_box"].split() or _annotations(data, folder)[int(row["box_id"])]["bbox"]
            boxes.append(LabelledBox(row["photo"], tuple(map(float, box)), row["label"]))
    return boxes


def annotated(data: Path, folder: str) -> list[LabelledBox]:
    """A data set's own boxes, as "moth" or "insect". Those it is unsure of are left out."""
    return [
        LabelledBox(box["photo"], tuple(box["bbox"]), "moth" if box.get("moth") else "insect")
        for box in _annotations(data, folder).values()
        if not box["iscrowd"] and box.get("moth", False) is not None
    ]


@cache
def _annotations(data: Path, folder: str) -> dict[int, dict[str, Any]]:
    coco = json.loads((data / folder / "annotations.json").read_bytes())
    photos = {image["id"]: f"{folder}/{image['file_name']}" for image in coco["images"]}
    return {box["id"]: box | {"photo": photos[box["image_id"]]} for box in coco["annotations"]}


def crops_of(
    data: Path, boxes: Iterable[LabelledBox], margin: float | None = None
) -> Iterator[tuple[LabelledBox, Image]]:
    """Each box cut as a square with `margin` or, with none given, in one of several framings."""
    pixels_of = lru_cache(1)(lambda photo: Picture.open(data / photo).pixels())
    for box in sorted(boxes):
        left, top, width, height = box.box
        random = np.random.default_rng([round(abs(value)) for value in box.box])
        longer = max(width, height)
        extra = longer * (random.uniform(0, 0.3) if margin is None else margin)
        squared = margin is not None or random.random() < 0.65
        reach = np.array([longer, longer] if squared else [width, height]) / 2 + extra
        centre = np.array([left + width / 2, top + height / 2])
        (x0, y0), (x1, y1) = np.rint([centre - reach, centre + reach]).clip(0).astype(int)
        yield box, pixels_of(box.photo)[y0:y1, x0:x1].copy()


def on_background(crop: Image, colour: tuple[float, float, float]) -> Image:
    """The crop as if its card or screen had been that B, G, R colour."""
    lightness = crop[..., 1:].mean(axis=2, keepdims=True)  # a yellow card holds no blue
    share = lightness / max(float(np.percentile(lightness, 80)), 1)
    tinted: Image = (share * np.array(colour)).clip(0, 255).astype(np.uint8)
    return tinted

"""What `insect-groups` is fitted on: web photos, moths on sheets, and crops from real traps.

Many are also cut out and put on a simulated screen.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from trapline.models.classifier.bundled import screens
from trapline.models.classifier.bundled.trap_crops import (
    annotated,
    crops_of,
    model_labelled,
    on_background,
)
from trapline.models.classifier.copies import poor_copy, random_for, turned_copy
from trapline.shared.identification.encoder import views_of
from trapline.shared.identification.labels import DEBRIS
from trapline.shared.vision.arrays import Image
from trapline.shared.vision.picture import Picture

WHITE_SCREEN = (222.0, 220.0, 222.0)
CARDS = ((20.0, 200.0, 225.0), (50.0, 140.0, 100.0))
DRAWN_CADDISFLIES = 120
_LEAST_LIFTED_PX = 55


class Sighting(NamedTuple):
    label: str
    source: str  # its photo or, as a screen's frames show the same moths, its site
    views: list[Image]
    real: bool = True  # not an altered copy


def web_photos(data: Path) -> Iterator[Sighting]:
    for index, path in enumerate(sorted(data.glob("insect-groups/*/*"))):
        photo, source = Picture.open(path).pixels(), path.relative_to(data).as_posix()
        yield Sighting(path.parent.name, source, views_of([photo])[:1])
        if index % 3 == 0:
            yield _copy(path.parent.name, source, poor_copy(photo, random_for(photo), (56, 128)))
        yield from _on_screen(path.parent.name, source, photo)


def sheet_moths(data: Path) -> Iterator[Sighting]:
    """One photo of each European moth, and some of them as if stuck to a card."""
    for index, folder in enumerate(sorted(p for p in data.glob("moth-species/*") if p.is_dir())):
        path = min(folder.iterdir())
        photo, source = Picture.open(path).pixels(), path.relative_to(data).as_posix()
        yield Sighting("moth", source, views_of([photo]))
        yield _copy("moth", source, turned_copy(photo, random_for(photo)))
        if index % 2:
            small = poor_copy(photo, random_for(photo), (56, 128))
            yield _copy("moth", source, on_background(small, CARDS[index // 2 % 2]))
        yield from _on_screen("moth", source, photo)


def drawn_caddisflies() -> Iterator[Sighting]:
    """Only one of the real screens has any."""
    for number in range(DRAWN_CADDISFLIES):
        random = np.random.default_rng(number)
        pixels = screens.on_screen(screens.drawn_caddisfly(random), random)
        yield _copy("insect", f"drawn {number}", pixels)


def screen_crops(data: Path) -> Iterator[Sighting]:
    boxes = [box for box in model_labelled(data, "train") if box.photo.startswith("moth-screen")]
    for box, crop in crops_of(data, boxes + annotated(data, "moth-screen/train")):
        site = site_of(box.photo)
        yield Sighting(box.label, site, views_of([crop])[: 1 if box.label == DEBRIS else None])
        if box.label != DEBRIS and max(crop.shape) >= 70:
            random = random_for(crop)
            for _ in range(1 if box.label == "moth" else 6):  # what is large and no moth is scarce
                yield _copy(box.label, site, poor_copy(crop, random, (56, 160)))


def site_of(screen_photo: str) -> str:
    """Each site's file names start in their own way."""
    folder, _, name = screen_photo.rpartition("/")
    return f"{folder}/{name[:3]}"


def card_crops(data: Path) -> Iterator[Sighting]:
    """Some are recoloured, lest the head learn that whatever is on white is a moth."""
    boxes = [box for box in model_labelled(data, "train") if box.photo.startswith("sticky")]
    for index, (box, crop) in enumerate(crops_of(data, boxes)):
        yield Sighting(box.label, box.photo, views_of([crop])[:1])
        if box.label != DEBRIS and index % 4 == 0:
            yield _copy(box.label, box.photo, on_background(crop, WHITE_SCREEN))
        elif box.photo.startswith("sticky-cards") and index % 6 == 0:
            yield _copy(box.label, box.photo, on_background(crop, CARDS[1]))
        if box.label not in (DEBRIS, "insect") and max(box.box[2:]) >= _LEAST_LIFTED_PX:
            random = random_for(crop)
            pixels = screens.on_screen(screens.lifted_from_card(crop, random), random)
            yield _copy(box.label, box.photo, pixels)


def _on_screen(label: str, source: str, photo: Image) -> Iterator[Sighting]:
    if (sprite := screens.lifted(photo)) is not None:
        yield _copy(label, source, screens.on_screen(sprite, random_for(photo)))


def _copy(label: str, source: str, pixels: Image) -> Sighting:
    return Sighting(label, source, views_of([pixels])[:1], real=False)

"""What `insect-groups` is fitted on: web photos, moths on sheets, and crops from real traps."""

from collections.abc import Iterator
from pathlib import Path

from trapline.models.classifier.bundled.trap_crops import (
    annotated,
    crops_of,
    model_labelled,
    on_background,
)
from trapline.models.classifier.copies import poor_copy, random_for, training_views
from trapline.shared.identification.encoder import views_of
from trapline.shared.vision.arrays import Image
from trapline.shared.vision.picture import Picture

WHITE_SCREEN = (222.0, 220.0, 222.0)
CARDS = ((20.0, 200.0, 225.0), (50.0, 140.0, 100.0))

# A label, the photo that it comes from, and the views of one sighting.
GroupViews = tuple[str, str, list[Image]]


def web_photos(data: Path) -> Iterator[GroupViews]:
    for index, path in enumerate(sorted(data.glob("insect-groups/*/*"))):
        photo, source = Picture.open(path).pixels(), path.relative_to(data).as_posix()
        yield path.parent.name, source, views_of([photo])
        if index % 3 == 0:
            copy = poor_copy(photo, random_for(photo), (56, 128))
            yield path.parent.name, source, views_of([copy])[:1]


def sheet_moths(data: Path) -> Iterator[GroupViews]:
    """One photo of each European moth, and some of them as if stuck to a card."""
    for index, folder in enumerate(sorted(p for p in data.glob("moth-species/*") if p.is_dir())):
        path = min(folder.iterdir())
        photo, source = Picture.open(path).pixels(), path.relative_to(data).as_posix()
        for views in training_views(photo)[1:]:
            yield "moth", source, views
        if index % 2:
            small = poor_copy(photo, random_for(photo), (56, 128))
            yield "moth", source, views_of([on_background(small, CARDS[index // 2 % 2])])[:1]


def trap_crops(data: Path) -> Iterator[GroupViews]:
    """Some are recoloured, lest the head learn that whatever is on white is a moth."""
    boxes = [*model_labelled(data, "train"), *annotated(data, "moth-screen/train")]
    for index, (box, crop) in enumerate(crops_of(data, boxes)):
        if box.photo.startswith("moth-screen") and box.label != "debris":
            yield box.label, box.photo, views_of([crop])
            # On screens, whatever is large and no moth is scarce.
            copies = 0 if max(crop.shape) < 70 else 1 if box.label == "moth" else 6
            random = random_for(crop)
            for _ in range(copies):
                yield box.label, box.photo, views_of([poor_copy(crop, random, (56, 160))])[:1]
            continue
        yield box.label, box.photo, views_of([crop])[:1]
        if box.label != "debris" and index % 4 == 0:
            yield box.label, box.photo, views_of([on_background(crop, WHITE_SCREEN)])[1:]
        elif box.photo.startswith("sticky-cards") and index % 6 == 0:
            yield box.label, box.photo, views_of([on_background(crop, CARDS[1])])[1:]

"""COCO JSON."""

from pathlib import Path, PureWindowsPath

import msgspec
import numpy as np

from trapline.models.labels.photo import Label
from trapline.shared.errors import UserError


class _Image(msgspec.Struct):
    id: int | str
    file_name: str


class _Annotation(msgspec.Struct):
    image_id: int | str
    bbox: tuple[float, float, float, float]
    # Run-length masks come as a dictionary; their box will do.
    segmentation: list[list[float]] | dict[str, object] | None = None
    iscrowd: int | bool = 0


class _Dataset(msgspec.Struct):
    images: list[_Image]
    annotations: list[_Annotation]


def read_coco(path: Path, text: str) -> dict[str, list[Label]]:
    """The labels of each photo, by its path as the file gives it."""
    try:
        dataset = msgspec.json.decode(text, type=_Dataset, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise UserError(f"{path} is not a COCO file: {error}") from None
    names = {image.id: PureWindowsPath(image.file_name).as_posix() for image in dataset.images}
    labels: dict[str, list[Label]] = {name: [] for name in names.values()}
    for annotation in dataset.annotations:
        if annotation.image_id not in names:
            raise UserError(f"{path} marks image {annotation.image_id}, which it does not list")
        labels[names[annotation.image_id]].append(_label(annotation))
    return labels


def _label(annotation: _Annotation) -> Label:
    left, top, width, height = annotation.bbox
    box = Label.of_box(left, top, left + width, top + height, bool(annotation.iscrowd))
    if box.ignored or not isinstance(annotation.segmentation, list):
        return box
    values = [value for polygon in annotation.segmentation for value in polygon]
    # Four corners are only the box again, and an outline that strays from its box is not its own.
    if len(values) < 10 or len(values) % 2:
        return box
    outline = Label(np.array(values, np.float32).reshape(-1, 2), outlined=True)
    return outline if np.abs(outline.box - box.box).max() <= 2 + 0.1 * max(width, height) else box

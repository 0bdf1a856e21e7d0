"""Finding the labels of a folder's photos, in whichever format they are."""

import io
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from trapline.models.labels.coco import read_coco
from trapline.models.labels.photo import Label, LabelledPhoto
from trapline.models.labels.voc import read_voc
from trapline.models.labels.yolo import read_yolo
from trapline.shared.errors import UserError
from trapline.shared.folders import files_within, photo_files
from trapline.shared.vision import boxes
from trapline.shared.vision.picture import DamagedPhotoError, read_header

MAX_LABEL_FILE_BYTES = 500_000_000
_FORMATS = "COCO JSON, YOLO text, Pascal VOC, Sticky Pi's SVG or a MOT gt.txt"
_PHOTO_FOLDERS = {"images", "jpegimages", "labels", "annotations"}

Warn = Callable[[str], None]


def read_labelled(source: Path, warn: Warn) -> list[LabelledPhoto]:
    """`source` is a folder or a COCO file. Photos that nothing labels are left out."""
    if not source.exists():
        raise UserError(f"{source}: no such file or folder")
    folder = source if source.is_dir() else source.parent
    if not source.is_dir() and folder.name.lower() in _PHOTO_FOLDERS:
        folder = folder.parent
    files = files_within(source, {".json", ".svg", ".txt", ".xml"})
    photos = photo_files(folder)
    for read in (_coco, _svg, _mot, _one_file_each):
        if found := list(read(files, photos, warn)):
            if unlabelled := len({*photos} - {photo.path for photo in found}) * (read is not _svg):
                warn(f"{source}: {unlabelled} photos have no labels, and are left out")
            return [checked for photo in found if (checked := _checked(photo, warn))]
    raise UserError(f"{source} holds no labels for its photos in {_FORMATS}")


def read_empty(source: Path, warn: Warn) -> list[LabelledPhoto]:
    """Photos that are known to show no insect."""
    photos = (_checked(LabelledPhoto(path), warn) for path in photo_files(source))
    return [photo for photo in photos if photo]


def _coco(files: list[Path], photos: list[Path], warn: Warn) -> Iterator[LabelledPhoto]:
    by_name = defaultdict(list)
    for photo in photos:
        by_name[photo.name.lower()].append(photo)
    taken = set()
    for file in files:
        if file.suffix.lower() != ".json" or '"annotations"' not in (text := _text(file)):
            continue
        for name, labels in read_coco(file, text).items():
            found = by_name[Path(name).name.lower()]
            if len(found) > 1:
                exact = [photo for photo in found if photo == file.parent / name]
                found = exact or [photo for photo in found if photo.as_posix().endswith(f"/{name}")]
            if len(found) != 1:
                fault = "several photos match" if found else "is missing"
                warn(f"{file.name} names {name}, which {fault}")
            elif found[0] in taken:
                raise UserError(f"{found[0]} is labelled in two COCO files: name the one to use")
            else:
                taken.add(found[0])
                yield LabelledPhoto(found[0], labels)


def _svg(files: list[Path], photos: list[Path], warn: Warn) -> Iterator[LabelledPhoto]:
    for file in files:
        if file.suffix.lower() == ".svg":
            from trapline.models.labels.svg import read_svg

            try:
                yield read_svg(file, _content(file))
            except DamagedPhotoError as error:
                warn(f"{file}: {error}")


def _mot(files: list[Path], photos: list[Path], warn: Warn) -> Iterator[LabelledPhoto]:
    for file in files:
        if file.name.lower() == "gt.txt":
            clip = file.parent.parent if file.parent.name.lower() == "gt" else file.parent
            frames = [LabelledPhoto(photo) for photo in photos if photo.is_relative_to(clip)]
            try:
                rows = np.loadtxt(
                    io.StringIO(_text(file)), delimiter=",", ndmin=2, usecols=range(7)
                )
            except ValueError as error:
                raise UserError(f"{file} is not MOT text: {error}") from None
            for frame, _, left, top, width, height, judged in rows.tolist():
                if not 1 <= frame <= len(frames):
                    raise UserError(f"{file} marks frame {frame:g}, but has {len(frames)} photos")
                label = Label.of_box(left, top, left + width, top + height, ignored=not judged)
                frames[int(frame) - 1].labels.append(label)
            yield from frames


def _one_file_each(files: list[Path], photos: list[Path], warn: Warn) -> Iterator[LabelledPhoto]:
    """Beside the photo, or in a folder of labels that mirrors the folder of images."""
    beside = {_place(file): file for file in files if file.suffix.lower() in (".txt", ".xml")}
    for photo in photos:
        file = beside.get(_place(photo))
        if file and file.suffix.lower() == ".xml":
            yield LabelledPhoto(photo, read_voc(file, _content(file)))
        elif file:
            try:
                header = read_header(photo)
            except DamagedPhotoError as error:
                warn(f"{photo}: {error}")
                continue
            yield LabelledPhoto(photo, read_yolo(file, _text(file), header.width, header.height))


def _place(path: Path) -> tuple[str, ...]:
    parts = (part.lower() for part in path.with_suffix("").parts)
    return tuple(part for part in parts if part not in _PHOTO_FOLDERS)


def _checked(photo: LabelledPhoto, warn: Warn) -> LabelledPhoto | None:
    try:
        picture = photo.picture()
        picture.pixels(1)
    except DamagedPhotoError as error:
        warn(f"{photo.path}: {error}")
        return None
    frame = np.array([0, 0, picture.width, picture.height])
    labels = [label for label in photo.labels if (boxes.sides(label.box) != 0).all()]
    for label in labels:
        if not (np.isfinite(label.points).all() and boxes.shared_areas(label.box, frame) > 0):
            size = f"{picture.width}×{picture.height}"
            raise UserError(f"{photo.path} is {size}, and a box lies outside it: was it resized?")
    return replace(photo, labels=labels)


def _content(file: Path) -> bytes:
    if file.stat().st_size > MAX_LABEL_FILE_BYTES:
        raise UserError(f"{file} is larger than {MAX_LABEL_FILE_BYTES // 10**6} MB")
    return file.read_bytes()


def _text(file: Path) -> str:
    try:
        return _content(file).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{file} is not UTF-8 text: save it again as UTF-8") from None

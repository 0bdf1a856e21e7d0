"""Class folders of photos, as examples to fit a head on."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, date
from pathlib import Path
from typing import Any

from trapline.models.classifier.copies import TRAP_SIDE_PX, training_views
from trapline.models.classifier.embedding import each_photo
from trapline.models.classifier.names import label_for
from trapline.shared.errors import UserError
from trapline.shared.folders import photo_files, time_in_name
from trapline.shared.identification.encoder import VIEWS, Encode, views_of
from trapline.shared.identification.fitting import Example
from trapline.shared.identification.labels import Label, names_down_to
from trapline.shared.identification.training import (
    MAX_EXAMPLES,
    MIN_EXAMPLES,
    check_label_count,
    groups_to_hold_back,
)
from trapline.shared.nights import night_of
from trapline.shared.taxonomy.tree import Taxonomy
from trapline.shared.vision.arrays import Floats, Image
from trapline.shared.vision.picture import DamagedPhotoError

COPIED_PER_LABEL = 20  # copies of more photos than this cost time and teach little

Progress = Callable[[Iterable[Any], str, int | None], Iterable[Any]]
Warn = Callable[[str], None]


@dataclass(frozen=True)
class ClassFolders:
    labels: list[Label]
    photos: dict[Path, str]  # each with its label's name


@dataclass(frozen=True)
class Embedded:
    labels: list[Label]
    examples: list[Example]  # the photos, then their copies
    paths: list[Path]  # of the photos
    held_back_by_night: bool


def class_folders(source: Path, known: Taxonomy, warn: Warn) -> ClassFolders:
    """Folders that name one taxon, such as a name and its synonym, become one class."""
    if not source.is_dir():
        raise UserError(
            f"{source} is not a folder; give one with a folder of photos for each class"
        )
    by_folder = defaultdict(list)
    for path in photo_files(source):
        by_folder[path.relative_to(source).parts[0] if path.parent != source else ""].append(path)
    if loose := by_folder.pop("", None):
        warn(f"{len(loose)} photos lie in no class folder and are left out")
    labels: dict[str, Label] = {}
    photos: dict[str, list[Path]] = defaultdict(list)
    for folder, paths in by_folder.items():
        label = label_for(folder, known)
        name = names_down_to(label.taxon)[-1]
        same = known.find(name) if "species" in label.lineage else None
        first = labels.setdefault(same.name if same else name, label)
        if first is not label:
            warn(f"{folder} names the same taxon as {first.name}, so they are one class")
        photos[first.name] += paths
    check_label_count(sum(len(paths) >= MIN_EXAMPLES for paths in photos.values()))
    most = max(MAX_EXAMPLES // len(photos), COPIED_PER_LABEL // 2)
    if sum(map(len, photos.values())) > MAX_EXAMPLES:
        warn(f"{most} photos of each class are enough, so only that many are used")
        photos = {name: paths[:: -(-len(paths) // most)] for name, paths in photos.items()}
    named = {path: name for name, paths in photos.items() for path in paths}
    return ClassFolders(list(labels.values()), named)


def embedded(folders: ClassFolders, encode: Encode, progress: Progress, warn: Warn) -> Embedded:
    """Good photos are also copied as a trap would see them. Crops from a trap need no copies."""
    copied = _first_of_each(folders.photos)

    def look(path: Path, photo: Image) -> list[Floats]:
        good = path in copied and max(photo.shape) > 1.5 * TRAP_SIDE_PX
        return [encode(views) for views in (training_views(photo) if good else [views_of([photo])])]

    paths = list(folders.photos)
    sightings: dict[Path, list[Floats]] = {}
    seen: dict[bytes, Path] = {}
    results = progress(each_photo(paths, look), "Embedding", len(paths))
    for result, path in zip(results, paths, strict=True):
        if isinstance(result, DamagedPhotoError):
            warn(f"{path}: {result}")
        elif (first := seen.setdefault(result[0][0].tobytes(), path)) != path:
            warn(f"{path} is a copy of {first} and is left out")  # it would be tested on itself
        else:
            sightings[path] = result

    counts = Counter(folders.photos[path] for path in sightings)
    labels = [label for label in folders.labels if counts[label.name] >= MIN_EXAMPLES]
    for label in folders.labels:
        if counts[label.name] < MIN_EXAMPLES:
            warn(f"{label.name} has fewer than {MIN_EXAMPLES} photos and is left out")
    paths = [path for path in sightings if counts[folders.photos[path]] >= MIN_EXAMPLES]
    names = [folders.photos[path] for path in paths]
    groups = groups_to_hold_back(names, [_night(path) for path in paths])
    rows = list(zip(paths, names, groups, strict=True))
    examples = [Example(name, group, sightings[path][0]) for path, name, group in rows]
    examples += [
        Example(name, group, views, testable=len(views) == VIEWS)
        for path, name, group in rows
        for views in sightings[path][1:]
    ]
    return Embedded(labels, examples, paths, len(set(groups)) < len(groups))


def _first_of_each(photos: Mapping[Path, str]) -> set[Path]:
    by_label = defaultdict(list)
    for path, name in photos.items():
        by_label[name].append(path)
    return {path for paths in by_label.values() for path in paths[:COPIED_PER_LABEL]}


def _night(path: Path) -> date | None:
    time = time_in_name(path.name, UTC)
    return night_of(time, UTC) if time else None

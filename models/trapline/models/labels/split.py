"""Holding photos back by trap, since two frames of one card share nearly all their insects."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import UTC, timedelta

from trapline.models.labels.photo import LabelledPhoto
from trapline.shared.folders import time_in_name, trap_in_name

HELD_SHARE = 0.15


def split(photos: Sequence[LabelledPhoto]) -> tuple[list[LabelledPhoto], list[LabelledPhoto], str]:
    """The photos to fit on, those held back, and what kept them apart."""
    ways: dict[str, Callable[[LabelledPhoto], object]] = {
        "trap": lambda photo: trap_in_name(photo.path.name),
        "folder": lambda photo: photo.path.parent,
        "night": _night,
    }
    for way, key in ways.items():
        groups = defaultdict(list)
        for photo in photos:
            groups[key(photo)].append(photo)
        if len(groups) > 1:
            held = _nearest_share(list(groups.values()))
            if _insects(held) and 2 * _insects(held) <= _insects(photos):
                kept_apart = {photo.path for photo in held}
                return [photo for photo in photos if photo.path not in kept_apart], held, way
    # Neighbours by name are most alike, so the end of the list is held back in one piece.
    cut = len(photos) - max(1, round(HELD_SHARE * len(photos))) if len(photos) > 1 else 1
    return list(photos[:cut]), list(photos[cut:]), "name"


def _night(photo: LabelledPhoto) -> object:
    time = time_in_name(photo.path.name, UTC)
    return time and (time - timedelta(hours=12)).date()


def _nearest_share(groups: list[list[LabelledPhoto]]) -> list[LabelledPhoto]:
    wanted = HELD_SHARE * sum(map(_insects, groups))
    held: list[LabelledPhoto] = []
    for group in sorted(groups, key=lambda group: abs(_insects(group) - wanted)):
        if not held or abs(_insects(held + group) - wanted) < abs(_insects(held) - wanted):
            held += group
    return held


def _insects(photos: Sequence[LabelledPhoto]) -> int:
    return sum(len(photo.labels) for photo in photos)

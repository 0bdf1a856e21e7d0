"""What `count` can read, as series of frames."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path

from trapline.shared import folders
from trapline.shared.errors import UserError
from trapline.shared.folders import DatedPhoto, Skipped
from trapline.shared.frames import Frame
from trapline.shared.records import ModeName
from trapline.shared.series import photo_frames
from trapline.shared.vision.picture import PHOTO_SUFFIXES

# Frames that have no time are laid out from a noon that no one could take for their own.
UNDATED_START = datetime(1970, 1, 1, 12, tzinfo=UTC)
_DUCT_INTERVAL_S = 0.2
_INTERVALS_S = (0.001, 7 * 86_400)


@dataclass
class Source:
    series: list[tuple[Iterable[Frame], int | None]]  # each with its length, if known
    skipped: list[Skipped] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def interval_of(fps: float | None, every_s: float | None) -> float | None:
    if fps is not None and every_s is not None:
        raise UserError("give --fps or --every, not both")
    interval_s = every_s if fps is None else 1 / fps if fps else math.inf
    if interval_s is not None and not _INTERVALS_S[0] <= interval_s <= _INTERVALS_S[1]:
        raise UserError("--fps and --every must put frames from a millisecond to a week apart")
    return interval_s


def open_source(
    path: Path, mode: ModeName, zone: tzinfo, interval_s: float | None, detections: bool,
    size: str | None,
) -> Source:  # fmt: skip
    if not path.exists():
        raise UserError(f"{path}: no such file or folder")
    if detections or not (path.is_dir() or path.suffix.lower() in PHOTO_SUFFIXES):
        raise UserError(f"{path} is neither a photo nor a folder")
    if not folders.frame_files(path):
        raise UserError(f"no JPEG, PNG or TIFF photos in {path}")
    if interval_s is None:
        listing = folders.list_photos(path, zone)
        # Times in whole seconds cannot tell a duct's frames apart.
        if mode != "duct" or (not listing.undated and _all_distinct(listing.photos)):
            return _dated(listing)
    return _evenly_spaced(path, zone, interval_s or _DUCT_INTERVAL_S)


def _all_distinct(photos: list[DatedPhoto]) -> bool:
    return len({photo.time for photo in photos}) == len(photos)


def _dated(listing: folders.Listing) -> Source:
    by_trap, warnings = listing.by_trap(), listing.warnings
    if len(by_trap) > 1:
        names = ", ".join(name or "unnamed" for name in by_trap)
        warnings.append(f"photos of {len(by_trap)} traps ({names}): counted apart, then added up")
    if listing.undated and not listing.photos:
        warnings.append("no photo has a time: give --every SECONDS to take them in name order")
    series = [(photo_frames(photos), len(photos)) for photos in by_trap.values()]
    return Source(list(series), listing.skipped, warnings)


def _evenly_spaced(folder: Path, zone: tzinfo, interval_s: float) -> Source:
    paths = folders.frame_files(folder)
    named = folders.time_in_name(paths[0].name, zone)
    start = (named or UNDATED_START.replace(tzinfo=zone)).astimezone(UTC)
    photos = [
        DatedPhoto(
            path,
            folders.name_within(folder, path),
            start + timedelta(seconds=index * interval_s),
            "estimated" if named else "undated",
        )
        for index, path in enumerate(paths)
    ]
    return Source([(photo_frames(photos), len(photos))])

"""What `count` can read, as series of frames."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path

from trapline.shared import folders
from trapline.shared.errors import UserError
from trapline.shared.folders import DatedPhoto, Skipped
from trapline.shared.frames import Frame
from trapline.shared.records import ModeName, TimeSource
from trapline.shared.series import photo_frames
from trapline.shared.vision.picture import MAX_SIDE_PX, PHOTO_SUFFIXES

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
    if detections:
        return _boxes(path, mode, zone, interval_s, size)
    if size is not None:
        raise UserError("--size is for MOT text, which needs --detections too")
    if not (path.is_dir() or path.suffix.lower() in PHOTO_SUFFIXES):
        return _video(path, zone, interval_s)
    if not (names := folders.frame_names(path)):
        raise UserError(f"no JPEG, PNG or TIFF photos in {path}")
    if interval_s is None and not (mode == "duct" and folders.is_undated(path / names[0], zone)):
        listing = folders.list_photos(path, zone)
        # Times in whole seconds cannot tell a duct's frames apart.
        if mode != "duct" or (not listing.undated and _all_distinct(listing.photos)):
            return _dated(listing)
    return _evenly_spaced(path, names, zone, interval_s or _DUCT_INTERVAL_S)


def _boxes(
    path: Path, mode: ModeName, zone: tzinfo, interval_s: float | None, size: str | None
) -> Source:
    from trapline.shared.mot import mot_frames

    if path.is_dir():
        raise UserError(f"with --detections, give a file of MOT text, not the folder {path}")
    sides = re.fullmatch(r"\s*([1-9]\d{1,4})\s*[xX×]\s*([1-9]\d{1,4})\s*", size or "")
    if sides is None or max(map(int, sides.groups())) > MAX_SIDE_PX:
        raise UserError("--detections needs the frames' size in pixels, such as --size 1920x1080")
    if interval_s is None and mode != "duct":
        raise UserError("--detections needs --fps, or --every SECONDS")
    start = UNDATED_START.replace(tzinfo=zone).astimezone(UTC)
    frames = mot_frames(path, interval_s or _DUCT_INTERVAL_S, (int(sides[1]), int(sides[2])), start)
    return Source([(frames, None)])


def _video(path: Path, zone: tzinfo, interval_s: float | None) -> Source:
    from trapline.shared.videos import Video

    video = Video(path)
    return Source([(video.frames(*_start_of(path, zone), interval_s), video.length)])


def _start_of(first: Path, zone: tzinfo) -> tuple[datetime, TimeSource]:
    named = folders.time_in_name(first.name, zone)
    start = (named or UNDATED_START.replace(tzinfo=zone)).astimezone(UTC)
    return start, "estimated" if named else "undated"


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


def _evenly_spaced(folder: Path, names: list[str], zone: tzinfo, interval_s: float) -> Source:
    start, time_source = _start_of(folder / names[0], zone)
    photos = (
        DatedPhoto(
            folder / name,
            folders.name_within(folder, folder / name),
            start + timedelta(seconds=index * interval_s),
            time_source,
        )
        for index, name in enumerate(names)
    )
    return Source([(photo_frames(photos), len(names))])

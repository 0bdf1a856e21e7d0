"""Finding and dating the photos in a folder, as traps, cameras and phones leave them."""

import filecmp
import os
import re
from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from itertools import pairwise
from pathlib import Path

from trapline.shared.errors import UserError
from trapline.shared.records import TimeSource
from trapline.shared.vision.picture import PHOTO_SUFFIXES, DamagedPhotoError, read_header

MAX_PHOTOS = 2_000_000
_CONFLICT = timedelta(minutes=2)
_STAMP = re.compile(
    r"(?<!\d)((?:19|20)\d\d)([-_.]?)(\d\d)\2(\d\d)(?:[-_T ]{0,2}| at )(\d\d)([-_.:]?)(\d\d)\6(\d\d)"
    r"(?:[-_.](\d{6})|(\d{3}))?(?!\d)(Z\b)?"
)
_STICKY_PI = re.compile(r"[0-9a-f]{8}\.\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d\b", re.IGNORECASE)
# Mothbox's further exposures and its patches, and Insect Detect's crops and overlays.
_NOT_A_FRAME = re.compile(r"_(HDR[1-9]\d*|HDR0_\d+_.+|ID\d+_crop|overlay)$", re.IGNORECASE)
_CLUTTER_FOLDERS = {"__macosx", "@eadir", "$recycle.bin", "lost+found", "system volume information"}
_EXIF_IFD, _TAKEN, _DIGITISED = 0x8769, 0x9003, 0x9004
_OFFSET, _FRACTION, _CHANGED = 0x9011, 0x9291, 0x132
# Sticky Pi, Mothbox and Insect Detect put the trap's name before the time.
_TRAP_NAME = re.compile(
    r"([0-9a-f]{8})\.\d{4}-|(.+)_\d{4}_\d\d_\d\d__\d\d_|(.+)_\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d-\d{6}"
)
_TAKING_TURNS = 20  # folders whose photos alternate this often are different traps'


@dataclass(frozen=True)
class DatedPhoto:
    path: Path
    name: str  # within the folder
    time: datetime
    time_source: TimeSource = "file"


@dataclass(frozen=True)
class Skipped:
    file: str
    reason: str


@dataclass
class Listing:
    photos: list[DatedPhoto] = field(default_factory=list)  # in order of time
    skipped: list[Skipped] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    undated: list[Path] = field(default_factory=list)  # also among the skipped

    def by_trap(self) -> dict[str, list[DatedPhoto]]:
        """Frames of different traps must not be tracked as one series."""
        named: dict[str, list[DatedPhoto]] = defaultdict(list)
        for photo in self.photos:
            named[trap_in_name(photo.path.name)].append(photo)
        series: dict[str, list[DatedPhoto]] = defaultdict(list)
        for trap, photos in named.items():
            tops = [photo.name.partition("/")[0] if "/" in photo.name else "" for photo in photos]
            turns = sum(a != b for a, b in pairwise(tops)) - len(set(tops))
            for top, photo in zip(tops, photos, strict=True):
                series[f"{top} {trap}".strip() if turns >= _TAKING_TURNS else trap].append(photo)
        return series


def photo_files(source: Path) -> list[Path]:
    return files_within(source, PHOTO_SUFFIXES)


def files_within(source: Path, suffixes: Container[str]) -> list[Path]:
    """The file itself, or such files in a folder and below it, in the order of their names."""
    return [source / name for name in _names_within(source, suffixes)]


def _names_within(source: Path, suffixes: Container[str]) -> list[str]:
    if not source.exists():
        raise UserError(f"{source}: no such file or folder")
    if not source.is_dir():
        return [""]
    found = []
    for name in _walk(source, suffixes):
        found.append(name)
        if len(found) > MAX_PHOTOS:
            raise UserError(f"{source} holds more than {MAX_PHOTOS:,} photos; take it in parts")
    found.sort(key=_natural)
    return found


def named_photos(sources: list[Path], passing_over: str | None = None) -> dict[Path, str]:
    """Each photo once, named within its source, or in full where that would be ambiguous."""
    named = {
        path.absolute(): name_within(source, path)
        for source in sources
        for path in photo_files(source)
        if not (passing_over and path.name.endswith(passing_over))
    }
    if not named:
        raise UserError(f"no JPEG, PNG or TIFF photos in {', '.join(map(str, sources))}")
    if len(set(named.values())) == len(named):
        return named
    common = Path(os.path.commonpath([os.path.normpath(path) for path in named]))
    return {path: name_within(common, Path(os.path.normpath(path))) for path in named}


def frame_files(source: Path) -> list[Path]:
    """The photos, without the crops, overlays and further exposures that some traps add."""
    return [source / name for name in frame_names(source)]


def frame_names(source: Path) -> list[str]:
    """Those files' places within the source. A day of film as paths would not fit a small Pi."""
    names = _names_within(source, PHOTO_SUFFIXES)
    return [name for name in names if not _NOT_A_FRAME.search(name.rpartition(".")[0])]


def trap_in_name(name: str) -> str:
    match = _TRAP_NAME.match(name.lower())
    return "".join(match.groups("")) if match else ""


def name_within(source: Path, path: Path) -> str:
    name = path.name if path == source else path.relative_to(source).as_posix()
    return os.fsencode(name).decode(errors="replace")


def list_photos(source: Path, zone: tzinfo) -> Listing:
    """The time in a photo's name wins over its EXIF time. Unless marked, both are in `zone`."""
    listing = Listing()
    taken: dict[tuple[datetime, int], list[Path]] = defaultdict(list)
    for path in frame_files(source):
        name = name_within(source, path)
        try:
            exif_time = _exif_time(path, zone)
        except DamagedPhotoError as error:
            listing.skipped.append(Skipped(name, str(error)))
            continue
        time = time_in_name(path.name, zone)
        # A Sticky Pi has no clock while it shoots, so its EXIF time is never right.
        if (
            time
            and exif_time
            and abs(time - exif_time) > _CONFLICT
            and not _STICKY_PI.match(path.name)
        ):
            listing.warnings.append(
                f"{name}: its name says {time:%Y-%m-%d %H:%M} but its EXIF data"
                f" {exif_time:%Y-%m-%d %H:%M}; the name is used"
            )
        if time := time or exif_time:
            twins = taken[time, path.stat().st_size]
            if any(twin.name == path.name and filecmp.cmp(twin, path, False) for twin in twins):
                listing.skipped.append(Skipped(name, "a copy of a photo in another folder"))
                continue
            twins.append(path)
            listing.photos.append(DatedPhoto(path, name, time.astimezone(UTC)))
        else:
            listing.skipped.append(Skipped(name, "undated: no time in its name or its EXIF data"))
            listing.undated.append(path)
    listing.photos.sort(key=lambda photo: photo.time)
    return listing


def is_undated(path: Path, zone: tzinfo) -> bool:
    """Whether a photo can be read, and has no time in its name or its EXIF data."""
    try:
        return not (_exif_time(path, zone) or time_in_name(path.name, zone))
    except DamagedPhotoError:
        return False


def time_in_name(name: str, zone: tzinfo) -> datetime | None:
    for stamp in _STAMP.finditer(name):
        year, month, day, hour, minute, second = (int(stamp[i]) for i in (1, 3, 4, 5, 7, 8))
        microsecond = int((stamp[9] or stamp[10] or "0").ljust(6, "0"))
        in_utc = stamp[11] or _STICKY_PI.match(name) or name.startswith("PXL_")
        try:
            return datetime(
                year, month, day, hour, minute, second, microsecond, UTC if in_utc else zone
            )
        except ValueError:
            continue  # digits that only look like a time
    return None


def _exif_time(path: Path, zone: tzinfo) -> datetime | None:
    exif = read_header(path).exif
    details = exif.get(_EXIF_IFD, {})
    written = details.get(_TAKEN) or details.get(_DIGITISED) or exif.get(_CHANGED)
    if offset := re.fullmatch(r"([+-])([01]\d):([0-5]\d)", str(details.get(_OFFSET))):
        zone = timezone(
            int(f"{offset[1]}1") * timedelta(hours=int(offset[2]), minutes=int(offset[3]))
        )
    time = time_in_name(str(written).replace(":", "-"), zone)
    fraction = re.match(r"[0-9]{1,6}", str(details.get(_FRACTION)))
    return time.replace(microsecond=int(fraction[0].ljust(6, "0"))) if time and fraction else time


def _walk(folder: Path, suffixes: Container[str]) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise error

    for parent, folders, files in os.walk(folder, onerror=refuse):
        folders[:] = [
            f for f in folders if not f.startswith(".") and f.lower() not in _CLUTTER_FOLDERS
        ]
        within = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        for file in files:
            if not file.startswith(".") and Path(file).suffix.lower() in suffixes:
                yield within + file


def _natural(name: str) -> str:
    """So that frame9 comes before frame10, and a folder's files stay together."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name.lower()).replace("/", "\0")

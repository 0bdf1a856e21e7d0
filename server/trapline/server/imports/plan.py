"""Which frames a count goes through, in order.

It always takes whole cards or whole nights, so a photo that comes late, or a card that is imported
in parts, gives what one import of everything would.
"""

import hashlib
from dataclasses import dataclass
from datetime import datetime
from heapq import merge
from pathlib import Path
from zoneinfo import ZoneInfo

from msgspec.structs import replace
from sqlalchemy import ColumnElement
from sqlmodel import Session, col, func, or_, select

from trapline.server.days import Calendar
from trapline.server.images import ImageStore
from trapline.server.imports.cameras import check_one_camera
from trapline.server.imports.countings import LAST_NUMBER
from trapline.server.imports.tables import Counting, ImportedPhoto
from trapline.server.imports.targets import EPOCH, zone_said
from trapline.server.records import capture_of
from trapline.server.tables import EFFORT, CaptureRow, Series, Trap
from trapline.shared.errors import UserError
from trapline.shared.folders import DatedPhoto
from trapline.shared.records import Capture
from trapline.shared.summary import trial_shots

_CONTEXT_FRAMES = 8


@dataclass(frozen=True)
class Planned:
    capture: Capture  # with the number that it will have
    was: int | None  # the number that it has now
    # Counted elsewhere, and shown only so that the insects in it are not counted again.
    context: bool = False


@dataclass(frozen=True)
class Plan:
    frames: list[Planned]
    settings: str
    zone: ZoneInfo  # in which a night begins
    imported: bool

    @property
    def own(self) -> list[Planned]:
        return [frame for frame in self.frames if not frame.context]

    @property
    def start(self) -> datetime | None:
        """Of the new photos or, if there are none, of the captures that are counted again."""
        frames = [frame for frame in self.own if frame.was is None] or self.own
        return frames[0].capture.time if frames else None

    def digest(self, done: int) -> str:
        """While this stays the same, the work on the first `done` frames holds good."""
        captures = (frame.capture for frame in self.frames[:done])
        lines = (f"{c.frame_sha256} {c.time} {c.test}" for c in captures)
        return hashlib.sha256("\n".join([self.settings, *lines]).encode()).hexdigest()


def plan_for(session: Session, counting: Counting, images: ImageStore) -> Plan:
    trap = session.get_one(Trap, counting.trap_id)
    imported = session.get_one(Series, counting.series_id).epoch == EPOCH
    waiting = _waiting(session, counting)
    check_one_camera([DatedPhoto(Path(p.name), p.name, p.time) for p in waiting])
    calendar = Calendar(session, trap)
    rows = _captures(session, counting, waiting, calendar)
    own = [Planned(capture_of(row), row.number) for row in rows]
    earlier = [frame for frame in own if waiting and frame.capture.time < waiting[0].time]
    if not all(_is_held(frame, images) for frame in earlier):
        own = own[len(earlier) :]  # their frames have been aged out, so their count stands
    own = _held(own, images, trap.name, imported)
    if waiting:
        own = _joined(own, waiting, counting, _first_free(session, counting, own))
    frames = _in_context(session, counting, own, images, imported) if own else []
    zone = calendar.zone_at(own[0].capture.time) if own else ZoneInfo(trap.timezone)
    zone = zone_said(counting) or zone
    if imported and counting.mode == "moth":
        frames = _with_trials(frames, zone)
    return Plan(
        frames,
        f"{counting.mode} {counting.settings_json} {counting.model_sha256} {zone}",
        zone,
        imported,
    )


def _waiting(session: Session, counting: Counting) -> list[ImportedPhoto]:
    """Without those that a trap has itself reported in the meantime."""
    reported = select(CaptureRow.id).where(
        CaptureRow.frame_sha256 == ImportedPhoto.frame_sha256, CaptureRow.birth != 0
    )
    query = select(ImportedPhoto).filter_by(series_id=counting.series_id, waiting=True)
    return list(session.exec(query.where(~reported.exists()).order_by(col(ImportedPhoto.time))))


def _captures(
    session: Session, counting: Counting, waiting: list[ImportedPhoto], calendar: Calendar
) -> list[CaptureRow]:
    """Those asked for and all that follow a waiting photo, widened to whole cards or nights."""
    number, of_series = col(CaptureRow.number), CaptureRow.series_id == counting.series_id
    wanted: list[ColumnElement[bool]] = []
    if counting.first is not None:
        wanted.append(number.between(counting.first, counting.last))
    if waiting:
        earliest = min(photo.time for photo in waiting)
        before = select(func.max(number)).where(of_series, CaptureRow.time <= earliest)
        previous = session.exec(before).one() or 0
        hashes = select(ImportedPhoto.frame_sha256).filter_by(
            series_id=counting.series_id, waiting=True
        )
        wanted += [number > previous, col(CaptureRow.frame_sha256).in_(hashes)]
        wanted.append(
            number == previous
            if counting.mode == "sticky"
            else col(CaptureRow.day) == calendar.day_of(counting.mode, earliest)
        )
    if not wanted:
        return []
    unit = col(CaptureRow.card if counting.mode == "sticky" else CaptureRow.day)
    units = select(unit).where(of_series, or_(*wanted))
    ends = select(func.min(number), func.max(number)).where(
        of_series, or_(unit.in_(units), *wanted)
    )
    first, last = session.exec(ends).one()
    if first is None:
        return []
    query = select(CaptureRow).where(
        of_series, number.between(first, LAST_NUMBER if waiting else last)
    )
    return list(session.exec(query.where(CaptureRow.mode == counting.mode).order_by(number)))


def _is_held(frame: Planned, images: ImageStore) -> bool:
    return (frame.capture.frame_sha256 or "") in images


def _held(frames: list[Planned], images: ImageStore, trap: str, imported: bool) -> list[Planned]:
    """Only a trap's own unusable captures can do without their frames."""
    held = [frame for frame in frames if _is_held(frame, images)]
    needed, there = (sum(imported or not f.capture.unusable for f in fs) for fs in (frames, held))
    if there < needed:
        raise UserError(
            f"the server holds {there:,} of the {needed:,} frames of {trap} that this needs: "
            "import the trap's photos, ask it for its frames, or choose other days"
        )
    return held


def _first_free(session: Session, counting: Counting, own: list[Planned]) -> int:
    if own:
        return own[0].capture.number
    highest = select(func.max(CaptureRow.number)).where(CaptureRow.series_id == counting.series_id)
    return (session.exec(highest).one() or 0) + 1


def _joined(
    own: list[Planned], waiting: list[ImportedPhoto], counting: Counting, first: int
) -> list[Planned]:
    """Numbered afresh, since tracks take it that numbers rise with time."""

    def identity(photo: Capture | ImportedPhoto) -> tuple[str | None, str]:
        return photo.frame_sha256, photo.name.rpartition("/")[2]

    redated = {identity(photo): photo for photo in waiting}
    numbers = {identity(frame.capture): frame.was for frame in own}
    frames = [frame for frame in own if identity(frame.capture) not in redated]
    for photo in waiting:
        capture = Capture(
            number=0,
            mode="sticky" if counting.mode == "sticky" else "moth",
            time=photo.time,
            time_source="file",
            name=photo.name,
            frame_sha256=photo.frame_sha256,
            preview_sha256=photo.preview_sha256,
        )
        frames.append(Planned(capture, numbers.get(identity(photo))))
    frames.sort(key=lambda frame: (frame.capture.time, frame.capture.name))
    return [Planned(replace(f.capture, number=n), f.was) for n, f in enumerate(frames, first)]


def _in_context(
    session: Session, counting: Counting, own: list[Planned], images: ImageStore, imported: bool
) -> list[Planned]:
    """After the captures just before them and, for an import, among those of the trap itself."""
    time, start, end = col(CaptureRow.time), own[0].capture.time, own[-1].capture.time
    numbers = [frame.was for frame in own if frame.was is not None] or [-1]
    elsewhere = CaptureRow.series_id != counting.series_id
    usable = select(CaptureRow).where(
        CaptureRow.trap_id == counting.trap_id,
        CaptureRow.mode == counting.mode,
        EFFORT,
        or_(elsewhere, ~col(CaptureRow.number).between(min(numbers), max(numbers))),
    )
    queries = [usable.where(time < start).order_by(time.desc()).limit(_CONTEXT_FRAMES)]
    if imported:
        queries.append(usable.where(elsewhere, time.between(start, end)))
        queries.append(usable.where(elsewhere, time > end).order_by(time).limit(_CONTEXT_FRAMES))
    rows = (row for query in queries for row in session.exec(query))
    context = (Planned(capture_of(row), None, context=True) for row in rows)
    by_time = sorted(
        (f for f in context if _is_held(f, images)), key=lambda frame: frame.capture.time
    )
    return list(merge(by_time, own, key=lambda frame: frame.capture.time))


def _with_trials(frames: list[Planned], zone: ZoneInfo) -> list[Planned]:
    """Another trap's test shots are not marked, but they stand alone in the daytime."""
    plain = [replace(frame.capture, test=False) for frame in frames]
    trials = trial_shots(plain, zone)
    return [
        Planned(replace(capture, test=capture in trials), frame.was, frame.context)
        for frame, capture in zip(frames, plain, strict=True)
    ]

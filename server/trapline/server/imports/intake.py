"""Taking photos in: each is checked, stored, and left waiting to be counted, unless it is known."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from sqlalchemy import ColumnElement, bindparam, delete, exists
from sqlmodel import Session, col, or_, select

from trapline.server.context import Server
from trapline.server.images import browsers_show
from trapline.server.imports.countings import ask
from trapline.server.imports.tables import Counting, ImportedPhoto
from trapline.server.imports.targets import Target
from trapline.server.tables import CaptureRow, Series, Trap
from trapline.shared.folders import DatedPhoto, Listing, Skipped, name_within, time_in_name
from trapline.shared.vision.picture import DamagedPhotoError, Picture

# More may follow, in any order. If the sender stops without a word, what has come is counted.
QUIET = timedelta(minutes=5)
_AT_ONCE = 32
_THREADS = 4
_PREVIEW_SIDE_PX, _THUMBNAIL_SIDE_PX, _PREVIEW_QUALITY = 1280, 320, 70
# Nearly every photo of a first import is like no other, which this one query tells.
_ANYTHING_LIKE = select(
    or_(
        exists().where(col(CaptureRow.frame_sha256) == bindparam("sha256")),
        exists().where(col(ImportedPhoto.frame_sha256) == bindparam("sha256")),
        exists().where(
            col(CaptureRow.trap_id) == bindparam("trap"), col(CaptureRow.time) == bindparam("time")
        ),
    )
)


@dataclass
class Intake:
    new: int = 0
    repeats: Counter[str] = field(default_factory=Counter)  # by the trap that has them
    skipped: list[Skipped] = field(default_factory=list)


def take_in(
    server: Server, target: Target, photos: Sequence[DatedPhoto], intake: Intake, stamp: str = ""
) -> Iterator[DatedPhoto]:
    """Gives each photo once it is safe, and adds its outcome to `intake`."""
    with ThreadPoolExecutor(_THREADS) as pool:
        for start in range(0, len(photos), _AT_ONCE):
            batch = photos[start : start + _AT_ONCE]
            outcomes = list(pool.map(partial(_store, server, target, stamp), batch))
            intake.skipped += [one for one in outcomes if isinstance(one, Skipped)]
            intake.repeats.update(one for one in outcomes if isinstance(one, str))
            if rows := [one for one in outcomes if isinstance(one, ImportedPhoto)]:
                _queue(server, target, rows, intake)
            yield from batch


def note_skipped(server: Server, source: Path, listing: Listing, intake: Intake) -> None:
    """An undated file may yet be a trap's own frame, copied from its card. If so it is kept."""
    undated = {name_within(source, path): path for path in listing.undated}
    for skipped in listing.skipped:
        if (path := undated.get(skipped.file)) and (holder := holder_of(server, path)):
            server.images.put(path.read_bytes())
            intake.repeats[holder] += 1
        else:
            intake.skipped.append(skipped)


def holder_of(server: Server, path: Path) -> str | None:
    """The trap that has a capture of these very bytes."""
    with path.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    holders = select(Trap.name).where(
        CaptureRow.trap_id == Trap.id, CaptureRow.frame_sha256 == sha256
    )
    with server.database.read() as session:
        return session.exec(holders.limit(1)).first()


def _store(
    server: Server, target: Target, stamp: str, photo: DatedPhoto
) -> ImportedPhoto | Skipped | str:
    try:
        picture = Picture.open(photo.path)
        sha256 = hashlib.sha256(picture.content).hexdigest()
        with server.database.read() as session:
            repeat = _repeat_of(session, target, sha256, photo.name, photo.time)
        if repeat:
            holder, same_bytes = repeat
            if same_bytes:  # a trap sends few of its frames, and reprocessing needs them all
                server.images.put(picture.content)
            return holder
        side_px = _THUMBNAIL_SIDE_PX if browsers_show(photo.name) else _PREVIEW_SIDE_PX
        preview = picture.jpeg(side_px, _PREVIEW_QUALITY)
    except DamagedPhotoError as error:
        return Skipped(photo.name, str(error))
    return ImportedPhoto(
        series_id=target.series_id,
        name=photo.name[-1024:],
        time=photo.time,
        frame_sha256=server.images.put(picture.content),
        preview_sha256=server.images.put(preview),
        stamp=stamp,
    )


def _queue(server: Server, target: Target, rows: list[ImportedPhoto], intake: Intake) -> None:
    with server.database.write() as session:
        counting = session.get_one(Counting, target.series_id, with_for_update=True)
        for row in rows:
            # Its twin may be in this batch, or have come by another way just now.
            if repeat := _repeat_of(session, target, row.frame_sha256, row.name, row.time):
                intake.repeats[repeat[0]] += 1
                continue
            session.execute(  # as it was dated in another zone
                delete(ImportedPhoto).where(
                    col(ImportedPhoto.frame_sha256) == row.frame_sha256,
                    col(ImportedPhoto.series_id) == row.series_id,
                    _named_like(ImportedPhoto, row.name),
                )
            )
            session.add(row)
            intake.new += 1
        ask(counting, server.clock() + QUIET)


def _repeat_of(
    session: Session, target: Target, sha256: str, name: str, time: datetime
) -> tuple[str, bool] | None:
    """The trap that has this photo already, and whether it has the very same bytes.

    Bytes alone do not settle it, since a covered camera gives the same black frame every time.
    """
    if not session.exec(
        _ANYTHING_LIKE, params={"sha256": sha256, "trap": target.trap_id, "time": time}
    ).one():
        return None
    # Two frames of one second are told apart by names that hold the time; others may be renamed.
    may_be_renamed = time_in_name(name.rpartition("/")[2], UTC) is None
    for table in (CaptureRow, ImportedPhoto):
        same_time, same_name = col(table.time) == time, _named_like(table, name)
        known = select(Trap.name).where(table.series_id == Series.id, Series.trap_id == Trap.id)
        elsewhere = col(table.series_id) != target.series_id
        copy = known.where(
            table.frame_sha256 == sha256,
            or_(
                same_time & or_(same_name, elsewhere, may_be_renamed),
                same_name & or_(elsewhere, not target.zone_given),
                table.name == "",
            ),
        )
        if holder := session.exec(copy.limit(1)).first():
            return holder, True
    saved_again = select(CaptureRow.id).where(
        CaptureRow.trap_id == target.trap_id, CaptureRow.time == time, _named_like(CaptureRow, name)
    )
    return (target.trap, False) if session.exec(saved_again.limit(1)).first() else None


def _named_like(table: type[CaptureRow | ImportedPhoto], name: str) -> ColumnElement[bool]:
    """In whatever folder."""
    file = name.rpartition("/")[2]
    return or_(table.name == file, col(table.name).endswith(f"/{file}", autoescape=True))

"""A trap's captures, one at a time, with the insects marked."""

from datetime import date, datetime
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field
from sqlmodel import Session, col, func, select

from trapline.server.context import Server
from trapline.server.days import Calendar
from trapline.server.images import browsers_show
from trapline.server.tables import COUNTED, CaptureRow, IndividualRow, unpack_individual
from trapline.server.tallies.trap_days import DAY, start_of
from trapline.server.web.api.traps import TheTrap
from trapline.server.web.dependencies import Db, TheServer
from trapline.server.web.errors import found
from trapline.server.web.fields import BigId, Day, Filled

router = APIRouter(tags=["Traps"])

_PICTURES_TRIED = 12  # records arrive before their pictures, so the newest may still be on the way


class Mark(BaseModel):
    individual_id: int
    box: tuple[int, int, int, int] = Field(description="Left, top, width and height, in pixels")
    taxon: str
    new: bool = Field(description="Whether it arrived in this capture")
    crop_sha256: str | None = Field(description="Given where the picture may not show it")


class Picture(BaseModel):
    sha256: str
    time: datetime
    own: bool = Field(description="False where it is the nearest picture, from another capture")
    full_size: bool


class FrameView(BaseModel):
    id: int
    time: datetime
    time_source: str
    day: date
    name: str
    width: int
    height: int
    unusable: str | None
    test: bool
    in_view: int
    covered: float
    picture: Picture | None
    can_be_requested: bool = Field(description="Whether the trap kept a full frame to send")
    marks: list[Mark]


class FrameChoice(Filled):
    day: Day | None = Field(None, description="By default the latest")
    frame: int | None = Field(None, ge=1, le=10**6, description="In the day; by default its last")
    capture: BigId | None = Field(None, description="A capture's id, instead of those two")


class Reel(BaseModel):
    day: date | None
    frames: int = Field(description="How many the day has")
    position: int
    frame: FrameView | None
    earlier_day: date | None = None
    later_day: date | None = None


@router.get("/traps/{trap_id}/latest")
def latest_frame(db: Db, server: TheServer, trap: TheTrap) -> FrameView | None:
    """The latest capture whose picture the server holds, or failing that the latest of all."""
    newest = select(CaptureRow).filter_by(trap_id=trap.id).order_by(col(CaptureRow.time).desc())
    capture = db.exec(newest.limit(1)).first()
    if capture is None:
        return None
    pictured = _nearest_pictured(db, server, capture)
    return _view(db, server, Calendar(db, trap), pictured or capture, pictured)


@router.get("/traps/{trap_id}/frames")
def show_frames(
    db: Db, server: TheServer, trap: TheTrap, choice: Annotated[FrameChoice, Query()]
) -> Reel:
    """One capture of a day or night, with its place among them."""
    own = col(CaptureRow.trap_id) == trap.id
    time, calendar = col(CaptureRow.time), Calendar(db, trap)
    capture = None
    if choice.capture:
        capture = found(
            db.exec(select(CaptureRow).filter_by(id=choice.capture).where(own)).first(), "capture"
        )
    latest = select(col(CaptureRow.day)).where(own).order_by(time.desc()).limit(1)
    day = capture.day if capture else choice.day or db.exec(latest).first()
    if day is None:
        return Reel(day=None, frames=0, position=0, frame=None)
    since, until = (start_of(each, trap.mode, calendar) for each in (day, day + DAY))
    ids = select(CaptureRow.id).where(own, time >= since, time < until)
    days = select(col(CaptureRow.day)).where(own).limit(1)
    frames, earlier, later = db.exec(
        select(
            ids.with_only_columns(func.count()).scalar_subquery(),
            days.where(time < since).order_by(time.desc()).scalar_subquery(),
            days.where(time >= until).order_by(time).scalar_subquery(),
        )
    ).one()
    if capture:
        before = time <= capture.time, (time < capture.time) | (col(CaptureRow.id) <= capture.id)
        position = db.execute(ids.where(*before).with_only_columns(func.count())).scalar_one()
    else:
        position = min(choice.frame or frames, frames)
        chosen = ids.order_by(time, col(CaptureRow.id)).offset(max(position - 1, 0)).limit(1)
        capture = db.exec(
            select(CaptureRow).filter_by(id=chosen.correlate(None).scalar_subquery())
        ).first()
    frame = capture and _view(db, server, calendar, capture, _nearest_pictured(db, server, capture))
    return Reel(
        day=day, frames=frames, position=position, frame=frame, earlier_day=earlier, later_day=later
    )


def _held(server: Server, capture: CaptureRow) -> str | None:
    hashes = capture.frame_sha256 if browsers_show(capture.name) else None, capture.preview_sha256
    return next((sha256 for sha256 in hashes if sha256 and sha256 in server.images), None)


def _nearest_pictured(db: Session, server: Server, capture: CaptureRow) -> CaptureRow | None:
    """This capture, or the last before it whose picture the server holds."""
    if _held(server, capture):
        return capture
    earlier = (
        select(CaptureRow)
        .where(CaptureRow.trap_id == capture.trap_id, CaptureRow.time <= capture.time)
        .where(col(CaptureRow.preview_sha256).is_not(None))
        .order_by(col(CaptureRow.time).desc())
        .limit(_PICTURES_TRIED)
    )
    return next((other for other in db.exec(earlier) if _held(server, other)), None)


def _view(
    db: Session, server: Server, calendar: Calendar, capture: CaptureRow, shown: CaptureRow | None
) -> FrameView:
    zone = calendar.zone_at(capture.time)
    picture, pictured = None, -1
    # Another card or night would put the marks on insects that are not theirs.
    if shown and _same_scene(shown, capture) and (sha256 := _held(server, shown)):
        picture = Picture(
            sha256=sha256,
            time=shown.time.astimezone(zone),
            own=shown.id == capture.id,
            full_size=sha256 == shown.frame_sha256,
        )
        # What is stuck to a card is in every later picture, but moths come and go.
        pictured = shown.number if picture.own or capture.mode == "sticky" else -1
    lacking = capture.frame_sha256 is not None and capture.frame_sha256 not in server.images
    return FrameView.model_validate(
        capture.model_dump()
        | {
            "time": capture.time.astimezone(zone),
            "picture": picture,
            "can_be_requested": lacking,
            "marks": [] if capture.unusable else _marks(db, calendar, capture, pictured),
        }
    )


def _same_scene(one: CaptureRow, other: CaptureRow) -> bool:
    same_card = (one.series_id, one.card) == (other.series_id, other.card)
    return same_card and (one.mode != "moth" or one.day == other.day)


def _marks(db: Session, calendar: Calendar, capture: CaptureRow, pictured: int) -> list[Mark]:
    """The picture shows those that came up to the capture numbered `pictured`."""
    if capture.mode == "duct":  # its capture is a minute of film, which no box belongs to
        return []
    rows = select(IndividualRow.id, IndividualRow.taxon, IndividualRow.packed).where(
        IndividualRow.series_id == capture.series_id,
        col(IndividualRow.first_capture).between(
            _scene_start(db, calendar, capture), capture.number
        ),
        col(IndividualRow.present) | (IndividualRow.last_capture >= capture.number),
        COUNTED,
    )
    marks = []
    for individual_id, taxon, packed in db.exec(rows):
        record = unpack_individual(packed)
        if box := record.box_at(capture.number):
            new = record.first_capture == capture.number and not record.already_there
            unseen = record.first_capture > pictured and record.crops
            crop = record.crops[0].sha256 if unseen else None
            marks.append(
                Mark(individual_id=individual_id, box=box, taxon=taxon, new=new, crop_sha256=crop)
            )
    return marks


def _scene_start(db: Session, calendar: Calendar, capture: CaptureRow) -> int:
    """The number of the capture before which nothing that is in view can have come."""
    if capture.mode == "sticky":
        return capture.card or 0
    first = (
        select(CaptureRow.series_id, CaptureRow.number)
        .where(CaptureRow.trap_id == capture.trap_id)
        .where(CaptureRow.time < start_of(capture.day, capture.mode, calendar))
        .order_by(col(CaptureRow.time).desc())
    )
    series_id, number = db.exec(first.limit(1)).first() or (None, 0)
    return number if series_id == capture.series_id and number < capture.number else 0

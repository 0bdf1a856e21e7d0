"""One insect: its crops through time, its track, its size and what it is."""

from datetime import date, datetime
from typing import Annotated

from fastapi import APIRouter, Path
from pydantic import BaseModel, Field
from sqlmodel import col, select

from trapline.server.days import Calendar
from trapline.server.tables import CaptureRow, IndividualRow, Trap
from trapline.server.web.api.taxa import Named, lineage_of
from trapline.server.web.dependencies import Db
from trapline.server.web.errors import found
from trapline.server.web.fields import BigId

router = APIRouter(tags=["Insects"])


class Sighting(BaseModel):
    box: tuple[int, int, int, int] = Field(description="Left, top, width and height, in pixels")
    capture: int = Field(description="Its number in the series, by which a track is split")
    capture_id: int | None = Field(description="Null until that capture's record arrives")
    time: datetime | None
    sha256: str | None = Field(None, description="A crop's")


class IndividualView(BaseModel):
    id: int
    trap_id: int
    trap: str
    simulated: bool
    mode: str
    day: date
    first_seen: datetime
    last_seen: datetime = Field(description="At least this late, while it is `present`")
    present: bool
    already_there: bool
    score: float
    length_mm: float | None
    direction: str | None
    sex: str | None = Field(description="A person's word, or else the trap's")
    withdrawn: bool
    dismissed: bool
    merged_into_id: int | None
    taxon: str
    lineage: list[Named]
    given_name: str
    taxon_score: float | None
    identified_by: str
    identified_how: str
    identified_at: datetime | None
    frame_size: tuple[int, int] | None
    crops: list[Sighting] = Field(description="In order of time")
    track: list[Sighting] = Field(description="It stays at each box until the next")


@router.get("/individuals/{individual_id}")
def show_individual(db: Db, individual_id: Annotated[BigId, Path()]) -> IndividualView:
    """It counts unless it is `withdrawn` (by the trap) or `dismissed` (as debris or a double)."""
    row = found(db.get(IndividualRow, individual_id), "individual")
    trap, record = db.get_one(Trap, row.trap_id), row.record
    zone = Calendar(db, trap).zone_at(row.first_seen)
    numbers = {w.capture for w in record.track} | {crop.capture for crop in record.crops}
    of_series = select(CaptureRow).filter_by(series_id=row.series_id)
    captures = {c.number: c for c in db.exec(of_series.where(col(CaptureRow.number).in_(numbers)))}

    def sighting(
        number: int, box: tuple[int, int, int, int], sha256: str | None = None
    ) -> Sighting:
        capture = captures.get(number)
        time = capture.time.astimezone(zone) if capture else None
        return Sighting(
            box=box,
            capture=number,
            capture_id=capture.id if capture else None,
            time=time,
            sha256=sha256,
        )

    survivor = select(IndividualRow.id).filter_by(series_id=row.series_id, number=row.merged_into)
    times = {
        "first_seen": row.first_seen,
        "last_seen": row.last_seen,
        "identified_at": row.identified_at,
    }
    return IndividualView.model_validate(
        row.model_dump()
        | {name: time and time.astimezone(zone) for name, time in times.items()}
        | {
            "trap": trap.name,
            "simulated": trap.simulated,
            "sex": row.reviewed_sex or row.sex,
            "merged_into_id": None if row.merged_into is None else db.exec(survivor).first(),
            "lineage": lineage_of(db, row.taxon),
            "frame_size": next(((c.width, c.height) for c in captures.values() if c.width), None),
            "crops": [
                sighting(crop.capture, crop.box, crop.sha256)
                for crop in sorted(record.crops, key=lambda crop: crop.capture)
            ],
            "track": [sighting(waypoint.capture, waypoint.box) for waypoint in record.track],
        }
    )

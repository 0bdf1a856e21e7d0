"""A duct's batches, their reports and their audits."""

from datetime import UTC, datetime
from typing import Annotated
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Depends
from pydantic import BaseModel, Field, field_validator
from sqlmodel import Session, col, select

from trapline.server.duct import audit, batches
from trapline.server.duct.tables import Batch
from trapline.server.duct.totals import Effort, Span, Totals, effort_of, totals_of
from trapline.server.tables import Trap
from trapline.server.web.api.traps import TheTrap
from trapline.server.web.charts import Chart
from trapline.server.web.dependencies import Admin, Db, Id, Now, Reviewer, TheServer
from trapline.server.web.duct_charts import flow_chart
from trapline.server.web.errors import found
from trapline.server.web.fields import BigId, Filled, Line, PageNumber, Paragraph
from trapline.shared.records import Sex

router = APIRouter(tags=["Cricket ducts"])

BATCHES_ON_PAGE = 10

HandCount = Annotated[int, Field(ge=0, le=10**9)]


class NewBatch(Filled):
    name: Line = Field("", description="By default, the time at which it starts")


class Amendment(Filled):
    """What is left out stays as it is. A time with no zone is on the site's clock."""

    name: Line = ""
    notes: Paragraph = ""
    start: datetime | None = None
    end: datetime | None = None
    hand_count: HandCount | None = None
    hand_females: HandCount | None = None

    @field_validator("start", "end")
    @classmethod
    def _plausible(cls, time: datetime | None) -> datetime | None:
        if time and not 2000 <= time.year <= 2200:
            raise ValueError("must be in the years from 2000 to 2200")
        return time


class BatchView(BaseModel):
    id: int
    trap_id: int
    name: str
    notes: str
    by: str
    start: datetime
    end: datetime | None = Field(description="Null while it runs")
    hand_count: int | None
    hand_females: int | None
    totals: Totals


class BatchList(BaseModel):
    batches: list[BatchView]
    more: bool


class Report(BatchView):
    effort: Effort
    chart: Chart


class ToAudit(BaseModel):
    individual_id: int
    crops: list[str] = Field(description="Hashes, for /images/. The tail is to the right.")


class Answer(BaseModel):
    individual_id: BigId
    sex: Sex


def _batch(db: Db, batch_id: Id) -> Batch:
    return found(db.get(Batch, batch_id), "batch")


TheBatch = Annotated[Batch, Depends(_batch)]


@router.get("/traps/{trap_id}/batches")
def list_batches(db: Db, now: Now, trap: TheTrap, page: PageNumber = 1) -> BatchList:
    """Newest first."""
    own = (
        select(Batch)
        .where(Batch.trap_id == trap.id)
        .order_by(col(Batch.start).desc(), col(Batch.id).desc())
    )
    rows = db.exec(own.offset((page - 1) * BATCHES_ON_PAGE).limit(BATCHES_ON_PAGE + 1)).all()
    views = [view_of(db, batch, now) for batch in rows[:BATCHES_ON_PAGE]]
    return BatchList(batches=views, more=len(rows) > BATCHES_ON_PAGE)


@router.post("/traps/{trap_id}/batches", status_code=201)
def start_batch(
    server: TheServer, now: Now, reviewer: Reviewer, trap: TheTrap, new: NewBatch
) -> BatchView:
    with server.database.write() as db:
        return view_of(db, batches.start_batch(db, trap, new.name, reviewer.name, now), now)


@router.post("/batches/{batch_id}/stop")
def stop_batch(server: TheServer, now: Now, _: Reviewer, batch_id: Id) -> BatchView:
    with server.database.write() as db:
        return view_of(db, batches.stop_batch(db, _batch(db, batch_id), now), now)


@router.get("/batches/{batch_id}")
def report_batch(db: Db, now: Now, batch: TheBatch) -> Report:
    span = _span(batch, now)
    return Report(
        **dict(view_of(db, batch, now)),
        effort=effort_of(db, span, now),
        chart=flow_chart(db, span, _zone(db, batch), now, "Crickets through the duct"),
    )


@router.patch("/batches/{batch_id}")
def amend_batch(
    server: TheServer, now: Now, _: Reviewer, batch_id: Id, amendment: Amendment
) -> BatchView:
    """Rename it, give a hand count, or mend its times if Start or Stop was forgotten."""
    with server.database.write() as db:
        batch = _batch(db, batch_id)
        zone = _zone(db, batch)
        for name, value in amendment.model_dump(exclude_unset=True).items():
            if isinstance(value, datetime):
                value = value.replace(tzinfo=value.tzinfo or zone).astimezone(UTC)
            if value or name not in ("name", "start"):
                setattr(batch, name, value)
        return view_of(db, batches.save_batch(db, batch, now), now)


@router.delete("/batches/{batch_id}", status_code=204)
def delete_batch(server: TheServer, _: Admin, batch_id: Id) -> None:
    """Its passages stay."""
    with server.database.write() as db:
        db.delete(_batch(db, batch_id))


@router.get("/batches/{batch_id}/audit")
def next_to_audit(db: Db, now: Now, batch: TheBatch) -> list[ToAudit]:
    """The next crickets of the batch's random sample."""
    return [
        ToAudit(individual_id=row.id, crops=[crop.sha256 for crop in row.record.crops])
        for row in audit.next_to_audit(db, _span(batch, now))
    ]


@router.post("/batches/{batch_id}/audit")
def answer_audit(
    server: TheServer, now: Now, reviewer: Reviewer, batch: TheBatch, answer: Answer
) -> Totals:
    span = _span(batch, now)
    with server.database.write() as db:
        audit.answer(db, span, answer.individual_id, answer.sex, reviewer.name, now)
        return totals_of(db, span)


def view_of(db: Session, batch: Batch, now: datetime) -> BatchView:
    zone = _zone(db, batch)
    times = {"start": batch.start.astimezone(zone), "end": batch.end and batch.end.astimezone(zone)}
    totals = totals_of(db, _span(batch, now))
    return BatchView.model_validate(batch.model_dump() | times | {"totals": totals})


def _span(batch: Batch, now: datetime) -> Span:
    return Span(batch.trap_id, batch.start, batch.end or max(now, batch.start))


def _zone(db: Session, batch: Batch) -> ZoneInfo:
    return ZoneInfo(db.get_one(Trap, batch.trap_id).timezone)

"""A duct as it is now, and the crops that people have sexed."""

import io
import zipfile
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field
from sqlmodel import col, select

from trapline.server.duct.batches import running_batch
from trapline.server.duct.totals import MINUTE, Span, Totals, net_of, reported_until, totals_of
from trapline.server.tables import COUNTED, EFFORT, CaptureRow, IndividualRow
from trapline.server.web.api.alerts import AlertFilter, AlertView, list_alerts
from trapline.server.web.api.batches import BatchView, view_of
from trapline.server.web.api.traps import TheTrap
from trapline.server.web.charts import Chart
from trapline.server.web.dependencies import Db, Now, TheServer
from trapline.server.web.duct_charts import flow_chart

router = APIRouter(prefix="/traps/{trap_id}", tags=["Cricket ducts"])

MOST_SEXED = 2000
_HOUR, _DAY = timedelta(hours=1), timedelta(days=1)
_RATE_OVER = 10 * MINUTE


class Live(BaseModel):
    batch: BatchView | None = Field(description="The one that is running")
    totals: Totals = Field(description="Of that batch, or else of the last 24 hours")
    net_per_hour: int | None = Field(description="Over the last ten minutes; null if not filming")
    filming: bool
    last_filmed: datetime | None
    alarms: list[AlertView]
    chart: Chart


@router.get("/live")
def show_live(db: Db, now: Now, trap: TheTrap) -> Live:
    zone, running = ZoneInfo(trap.timezone), running_batch(db, trap.id)
    batch = running and view_of(db, running, now)
    filmed = select(CaptureRow.time).where(CaptureRow.trap_id == trap.id, EFFORT)
    filmed = filmed.where(CaptureRow.time <= now).order_by(col(CaptureRow.time).desc())
    minutes = db.exec(filmed.limit(_RATE_OVER // MINUTE)).all()
    filming = bool(minutes) and minutes[0] > reported_until(now)
    # A duct that has just been switched on has not had ten minutes.
    since = min((time for time in minutes if time > now - _RATE_OVER), default=now)
    lately = Span(trap.id, min(since, now - MINUTE), now)
    return Live(
        batch=batch,
        totals=batch.totals if batch else totals_of(db, Span(trap.id, now - _DAY, now)),
        net_per_hour=round(net_of(db, lately) * (_HOUR / (now - lately.start)))
        if filming
        else None,
        filming=filming,
        last_filmed=min(minutes[0] + MINUTE, now).astimezone(zone) if minutes else None,
        alarms=list_alerts(db, AlertFilter(trap=trap.id)).alerts,
        chart=flow_chart(db, Span(trap.id, now - _HOUR, now), zone, now, "The last hour"),
    )


@router.get(
    "/sexed-crops",
    response_class=Response,
    responses={200: {"content": {"application/zip": {}}}},
)
def sexed_crops(db: Db, server: TheServer, trap: TheTrap) -> Response:
    """The latest 2,000 crickets that people have sexed, as folders for `trapline train sex`."""
    sexed = select(IndividualRow).where(IndividualRow.trap_id == trap.id, COUNTED)
    sexed = sexed.where(col(IndividualRow.reviewed_sex).in_(("female", "male")))
    names = {
        crop.sha256: f"{row.reviewed_sex}/{row.id}-{view}.jpg"
        for row in db.exec(sexed.order_by(col(IndividualRow.first_seen).desc()).limit(MOST_SEXED))
        for view, crop in enumerate(row.record.crops, 1)
    }
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, jpeg in zip(names.values(), server.images.get_all(names), strict=True):
            if jpeg is not None:
                archive.writestr(name, jpeg)
    headers = {"content-disposition": f'attachment; filename="{trap.name}-sexed-crops.zip"'}
    return Response(packed.getvalue(), headers=headers, media_type="application/zip")

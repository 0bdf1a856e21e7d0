"""Where a trap stood and when."""

from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from fastapi import APIRouter
from pydantic import BaseModel, Field, ValidationError

from trapline.server.deployments import Stay, delete_deployment, deployments_of, save_deployment
from trapline.server.tables import Deployment, Trap
from trapline.server.web.api.traps import TheTrap
from trapline.server.web.dependencies import Admin, Db, Id, TheServer
from trapline.server.web.errors import found
from trapline.server.web.fields import Filled, Line, Paragraph
from trapline.shared.settings.base import explained
from trapline.shared.settings.site import Site

router = APIRouter(prefix="/traps/{trap_id}/deployments", tags=["Managing traps"])

_ON_THE_SITES_CLOCK = "Without an offset, it is read on the clock of `timezone`"


class Placing(Filled):
    start: datetime = Field(description=_ON_THE_SITES_CLOCK)
    end: datetime | None = Field(None, description=_ON_THE_SITES_CLOCK)
    place: Line = ""
    latitude: float | None = Field(None, ge=-90, le=90)
    longitude: float | None = Field(None, ge=-180, le=180)
    timezone: Line | None = Field(None, description="By default the trap's present one")
    lure: Line = ""
    height_m: float | None = Field(None, ge=-100, le=1000)
    notes: Paragraph = ""


class DeploymentView(BaseModel):
    id: int
    start: datetime
    end: datetime | None
    place: str
    latitude: float | None
    longitude: float | None
    timezone: str
    lure: str
    height_m: float | None
    notes: str
    edited: bool = Field(description="False while it follows the trap's own settings")


@router.get("")
def list_deployments(db: Db, trap: TheTrap) -> list[DeploymentView]:
    """Newest first."""
    return [_view(deployment) for deployment in reversed(deployments_of(db, trap.id))]


@router.post("", status_code=201)
def add_deployment(server: TheServer, _: Admin, trap: TheTrap, placing: Placing) -> DeploymentView:
    """Record a move. It ends the deployment before it, whose records stay where they were."""
    with server.database.write() as db:
        added = save_deployment(db, db.get_one(Trap, trap.id), _stay(placing, trap.timezone))
    return _view(added)


@router.put("/{deployment_id}")
def correct_deployment(
    server: TheServer, _: Admin, trap: TheTrap, deployment_id: Id, placing: Placing
) -> DeploymentView:
    with server.database.write() as db:
        before = _own(db.get(Deployment, deployment_id), trap)
        stay = _stay(placing, before.timezone)
        # A form shows whole seconds. Moving the start by less would strand the first capture.
        if stay.start == before.start.replace(microsecond=0):
            stay = stay.model_copy(update={"start": before.start})
        corrected = save_deployment(db, db.get_one(Trap, trap.id), stay, deployment_id)
    return _view(corrected)


@router.delete("/{deployment_id}", status_code=204)
def remove_deployment(server: TheServer, _: Admin, trap: TheTrap, deployment_id: Id) -> None:
    """Its records fall to the deployment before it."""
    with server.database.write() as db:
        _own(db.get(Deployment, deployment_id), trap)
        delete_deployment(db, db.get_one(Trap, trap.id), deployment_id)


def _own(deployment: Deployment | None, trap: Trap) -> Deployment:
    return found(deployment if deployment and deployment.trap_id == trap.id else None, "deployment")


def _stay(placing: Placing, usual_zone: str) -> Stay:
    values: dict[str, Any] = placing.model_dump() | {"timezone": placing.timezone or usual_zone}
    try:
        zone = Site(timezone=values["timezone"]).zone
        for name in ("start", "end"):
            if values[name] and values[name].tzinfo is None:
                values[name] = values[name].replace(tzinfo=zone)
        return Stay(**values)
    except ValidationError as error:
        raise explained(error, "the deployment") from None


def _view(deployment: Deployment) -> DeploymentView:
    view = DeploymentView.model_validate(deployment, from_attributes=True)
    zone = ZoneInfo(view.timezone)
    view.start, view.end = view.start.astimezone(zone), view.end and view.end.astimezone(zone)
    return view

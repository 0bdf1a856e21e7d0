"""A trap's Manage and Deployments pages."""

from functools import cache
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

from fastapi import APIRouter, Form, Query, Request, Response
from markupsafe import Markup

from trapline.server.web.api import deployments, enrolment, updates
from trapline.server.web.api.traps import TheTrap, show_trap
from trapline.server.web.dependencies import Admin, Db, Id, Now, TheServer
from trapline.server.web.fields import Line, PageNumber, Paragraph
from trapline.server.web.rendering import redirect, render

router = APIRouter(prefix="/traps/{trap_id}")

PlacingForm = Annotated[deployments.Placing, Form()]


@router.get("/manage")
def manage_page(
    request: Request,
    db: Db,
    server: TheServer,
    now: Now,
    trap: TheTrap,
    page: Annotated[PageNumber, Query()] = 1,
) -> Response:
    return render(
        request,
        "trap_manage.html",
        trap=show_trap(db, now, trap),
        settings=updates.show_settings(db, now, trap),
        sent=updates.list_orders(db, trap, page),
        page=page,
        aside=updates.list_set_aside(db, updates.AsideFilter(trap=trap.id)),
        address=enrolment.broker_address(server),
    )


@router.post("/describe")
def describe(
    server: TheServer,
    admin: Admin,
    trap: TheTrap,
    group: Annotated[Line, Form()] = "",
    notes: Annotated[Paragraph, Form()] = "",
) -> Response:
    enrolment.describe_trap(server, admin, trap, enrolment.Description(group=group, notes=notes))
    return redirect(f"/traps/{trap.id}/manage", "Saved.")


@router.get("/deployments")
def deployments_page(request: Request, db: Db, now: Now, trap: TheTrap) -> Response:
    return render(
        request,
        "trap_deployments.html",
        trap=show_trap(db, now, trap),
        deployments=deployments.list_deployments(db, trap),
        site_time=now.astimezone(ZoneInfo(trap.timezone)),
        zones=_zones(),
    )


@router.post("/deployments")
def move(server: TheServer, admin: Admin, trap: TheTrap, placing: PlacingForm) -> Response:
    deployments.add_deployment(server, admin, trap, placing)
    return redirect(f"/traps/{trap.id}/deployments", "The deployment is added.")


@router.post("/deployments/{deployment_id}")
def correct(
    server: TheServer, admin: Admin, trap: TheTrap, deployment_id: Id, placing: PlacingForm
) -> Response:
    deployments.correct_deployment(server, admin, trap, deployment_id, placing)
    return redirect(f"/traps/{trap.id}/deployments", "Saved.")


@router.post("/deployments/{deployment_id}/remove")
def remove(server: TheServer, admin: Admin, trap: TheTrap, deployment_id: Id) -> Response:
    deployments.remove_deployment(server, admin, trap, deployment_id)
    return redirect(f"/traps/{trap.id}/deployments", "The deployment is removed.")


@cache
def _zones() -> Markup:
    """Six hundred suggestions, written out once."""
    names = ["UTC", *sorted(name for name in available_timezones() if "/" in name)]
    return Markup().join(Markup('<option value="{}">').format(name) for name in names)

"""Alerts, and the rules for raising and sending them."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response

from trapline.server.web.api import alerts, updates
from trapline.server.web.dependencies import Admin, Db, Id, TheServer, Viewer
from trapline.server.web.rendering import redirect, render

router = APIRouter(prefix="/alerts")

_RULES = "/alerts/rules"


@router.get("")
def alerts_page(
    request: Request, db: Db, wanted: Annotated[alerts.AlertFilter, Query()]
) -> Response:
    return render(request, "alerts.html", wanted=wanted, listed=alerts.list_alerts(db, wanted))


@router.get("/set-aside")
def set_aside_page(
    request: Request, db: Db, wanted: Annotated[updates.AsideFilter, Query()]
) -> Response:
    aside = updates.list_set_aside(db, wanted)
    return render(request, "set_aside.html", wanted=wanted, aside=aside)


@router.get("/rules")
def rules_page(request: Request, db: Db, visitor: Viewer) -> Response:
    channels = alerts.list_channels(db, visitor) if visitor.may("admin") else []
    return render(
        request, "alert_rules.html", thresholds=alerts.list_thresholds(db), channels=channels
    )


@router.post("/thresholds")
def add_threshold(
    server: TheServer, admin: Admin, new: Annotated[alerts.NewThreshold, Form()]
) -> Response:
    alerts.add_threshold(server, admin, new)
    return redirect(_RULES, "The threshold is set. It is checked every half minute.")


@router.post("/thresholds/{threshold_id}/remove")
def remove_threshold(server: TheServer, admin: Admin, threshold_id: Id) -> Response:
    alerts.remove_threshold(server, admin, threshold_id)
    return redirect(_RULES, "The threshold is removed.")


@router.post("/channels")
def add_channel(
    server: TheServer, admin: Admin, new: Annotated[alerts.NewChannel, Form()]
) -> Response:
    alerts.add_channel(server, admin, new)
    return redirect(_RULES, "Added. Send it a test to be sure that it works.")


@router.post("/channels/{channel_id}/test")
def try_channel(db: Db, admin: Admin, channel_id: Id) -> Response:
    alerts.try_channel(db, admin, channel_id)
    return redirect(_RULES, "The test was sent.")


@router.post("/channels/{channel_id}/remove")
def remove_channel(server: TheServer, admin: Admin, channel_id: Id) -> Response:
    alerts.remove_channel(server, admin, channel_id)
    return redirect(_RULES, "The channel is removed.")

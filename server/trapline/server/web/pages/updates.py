"""Sending things to a trap or a group, and seeing what became of them."""

from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Form, Path, Query, Request, Response, UploadFile
from sqlmodel import Session, select

from trapline.server.tables import CaptureRow, Trap
from trapline.server.web.api import orders, updates
from trapline.server.web.dependencies import Admin, Db, TheServer
from trapline.server.web.fields import BigId, Line
from trapline.server.web.rendering import redirect, render
from trapline.server.wording import counted
from trapline.shared.errors import UserError

router = APIRouter()

Target = Annotated[Line, Form()]


class NewSchedule(orders.Addressed):
    start: Line = ""
    end: Line = ""
    every: Line = ""


@router.get("/updates")
def updates_page(
    request: Request, db: Db, wanted: Annotated[updates.UpdateFilter, Query()]
) -> Response:
    return render(request, "updates.html", wanted=wanted, listed=updates.list_updates(db, wanted))


@router.post("/orders/schedule")
def send_schedule(
    db: Db, server: TheServer, admin: Admin, new: Annotated[NewSchedule, Form()]
) -> Response:
    changes = new.model_dump(exclude={"target"}, exclude_defaults=True)
    if not changes:
        raise UserError("give a start, an end or an interval")
    sent = orders.send_table(server, admin.name, new.target, {"schedule": changes}, afresh=False)
    return _back(db, new.target, sent)


@router.post("/orders/settings")
def send_settings(
    db: Db, server: TheServer, admin: Admin, new: Annotated[orders.NewSettings, Form()]
) -> Response:
    return _back(db, new.target, orders.send_settings(server, admin, new))


@router.post("/orders/files/model")
def send_model(
    db: Db, server: TheServer, admin: Admin, target: Target, files: list[UploadFile]
) -> Response:
    return _back(db, target, orders.send_model(server, admin, target, files))


@router.post("/orders/files/software")
def send_software(
    db: Db, server: TheServer, admin: Admin, target: Target, wheel: UploadFile
) -> Response:
    return _back(db, target, orders.send_software(server, admin, target, wheel))


@router.post("/orders/command")
def send_command(
    db: Db, server: TheServer, admin: Admin, new: Annotated[orders.NewCommand, Form()]
) -> Response:
    return _back(db, new.target, orders.send_command(server, admin, new))


@router.post("/captures/{capture_id}/request")
def request_frame(
    db: Db, server: TheServer, admin: Admin, capture_id: Annotated[BigId, Path()]
) -> Response:
    orders.request_frame(db, server, admin, capture_id)
    page = f"/traps/{db.get_one(CaptureRow, capture_id).trap_id}/frames?capture={capture_id}"
    return redirect(page, "The trap will send this frame when it next calls.")


def _back(db: Session, target: str, sent: orders.Sent) -> Response:
    if trap_id := db.exec(select(Trap.id).where(Trap.name == target)).first():
        return redirect(f"/traps/{trap_id}/manage", f"{target} gets it when it next calls.")
    notice = f"Sent to {counted(sent.traps, 'trap')}. Each gets it when it next calls."
    return redirect(f"/updates?{urlencode({'target': target})}", notice)

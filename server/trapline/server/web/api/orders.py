"""Sending settings, models, software and commands to a trap or a group."""

import io
import zipfile
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Path, UploadFile
from pydantic import BaseModel, Field

from trapline.server.context import Server
from trapline.server.sync import orders
from trapline.server.sync.tables import OrderRow
from trapline.server.tables import CaptureRow, Trap
from trapline.server.web.dependencies import Admin, Db, TheServer
from trapline.server.web.errors import found
from trapline.server.web.fields import BigId, Line, Paragraph
from trapline.shared.settings.trap import Table, parse_table

router = APIRouter(tags=["Managing traps"])

MAX_UPLOAD_BYTES = 64 * 2**20


class Addressed(BaseModel):
    target: Line = Field(description="The name of a trap or of a group")


class NewSettings(Addressed):
    toml: Paragraph = Field("", description="As in trap.toml, over which the trap lays it")
    afresh: bool = Field(False, description="Drop what was sent before, rather than add to it")


class NewCommand(Addressed):
    command: Literal["capture_now", "new_card"]


class Sent(BaseModel):
    traps: int = Field(description="Each gets it when it next calls")


@router.post("/orders/settings", status_code=202)
def send_settings(server: TheServer, admin: Admin, new: NewSettings) -> Sent:
    """A trap that then fails its self-test, or cannot reach the server, goes back by itself."""
    table = parse_table(new.toml.encode(), "the settings") if new.toml.strip() else {}
    return send_table(server, admin.name, new.target, table, afresh=new.afresh)


@router.post("/orders/files/model", status_code=202)
def send_model(
    server: TheServer, admin: Admin, target: Annotated[Line, Form()], files: list[UploadFile]
) -> Sent:
    """`files` are those in a detector bundle's folder."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        named = {PurePosixPath(file.filename or "").name or "-": file for file in files}
        for name, file in named.items():
            archive.writestr(name, file.file.read())
    return _sent(orders.push_model(server, _traps(server, target), packed.getvalue(), admin.name))


@router.post("/orders/files/software", status_code=202)
def send_software(
    server: TheServer, admin: Admin, target: Annotated[Line, Form()], wheel: UploadFile
) -> Sent:
    traps, name = _traps(server, target), wheel.filename or ""
    return _sent(orders.push_software(server, traps, wheel.file.read(), name, admin.name))


@router.post("/orders/command", status_code=202)
def send_command(server: TheServer, admin: Admin, new: NewCommand) -> Sent:
    """It lapses if the trap does not call within a day."""
    return _sent(orders.command(server, _traps(server, new.target), new.command, admin.name))


@router.post("/captures/{capture_id}/request", status_code=202)
def request_frame(
    db: Db, server: TheServer, admin: Admin, capture_id: Annotated[BigId, Path()]
) -> Sent:
    """Ask the trap for that capture's full frame."""
    capture = found(db.get(CaptureRow, capture_id), "capture")
    return _sent([orders.request_frame(server, capture, admin.name)])


def send_table(server: Server, by: str, target: str, table: Table, *, afresh: bool) -> Sent:
    traps = _traps(server, target)
    return _sent(orders.push_settings(server, traps, table, by, keep_earlier=not afresh))


def _traps(server: Server, target: str) -> list[Trap]:
    with server.database.read() as db:
        return orders.traps_in(db, target)


def _sent(issued: Sequence[OrderRow]) -> Sent:
    return Sent(traps=len(issued))

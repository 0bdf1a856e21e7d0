"""What identifies the catch: the encoder, the server's own heads, and checklists."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, File, Form, UploadFile
from pydantic import BaseModel, Field
from sqlmodel import col, select

from trapline.server.identify import heads
from trapline.server.identify.download import ask_for
from trapline.server.identify.retraining import Report
from trapline.server.identify.status import MOST_COUNTED, EncoderStatus, encoder_status, queued
from trapline.server.identify.tables import ChecklistRow, HeadRow, TrapStages
from trapline.server.tables import Trap
from trapline.server.traps import trap_named
from trapline.server.web.dependencies import Admin, Db, Id, Reviewer, TheServer
from trapline.server.web.errors import found
from trapline.server.web.fields import Line
from trapline.shared.bundle import MAX_PACKED_BYTES
from trapline.shared.identification.encoder_weights import ENCODERS, encoder_named
from trapline.shared.taxonomy.checklist import MAX_BYTES, parse_checklist

router = APIRouter(prefix="/identification", tags=["Identification"])

LARGE_BODIES = {
    f"{root}/identification/{path}": size + 2**20
    for root in ("", "/api")
    for path, size in (("bundles", MAX_PACKED_BYTES), ("checklist", MAX_BYTES))
}

Mode = Literal["sticky", "moth"]


class OwnHead(BaseModel, from_attributes=True):
    id: int
    mode: str
    name: str
    by: str
    at: datetime
    sha256: str | None  # None while it is being fitted, or if that failed
    problem: str
    in_use: bool
    report: Report | None


class Overview(BaseModel):
    queued: int = Field(description=f"Counted up to {MOST_COUNTED}")
    encoders: list[EncoderStatus]
    heads: list[OwnHead]  # newest first
    checklists: dict[str, str | None]  # by trap


class WantedEncoder(BaseModel):
    name: Line


class WantedHead(BaseModel):
    mode: Mode


class Use(BaseModel):
    in_use: bool


class Traps(BaseModel):
    traps: list[Line] = Field(min_length=1, max_length=1000)


class Listed(BaseModel):
    species: int
    unread: list[str]  # rows that hold no name


@router.get("")
def overview(server: TheServer, db: Db) -> Overview:
    own = select(HeadRow).order_by(col(HeadRow.in_use).desc(), col(HeadRow.id).desc()).limit(20)
    listed = (
        select(Trap.name, ChecklistRow.name)
        .select_from(Trap)
        .outerjoin(TrapStages)
        .outerjoin(ChecklistRow)
        .where(col(Trap.mode).is_distinct_from("duct"))
        .order_by(Trap.name)
    )
    return Overview(
        queued=queued(db),
        encoders=[encoder_status(server, db, spec) for spec in ENCODERS],
        heads=[OwnHead.model_validate(head) for head in sorted(db.exec(own), key=lambda h: -h.id)],
        checklists=dict(db.exec(listed).all()),
    )


@router.post("/encoder", status_code=202)
def install_encoder(server: TheServer, _: Admin, wanted: WantedEncoder) -> None:
    """Have the server download an encoder's weights from Hugging Face."""
    with server.database.write() as db:
        ask_for(db, encoder_named(wanted.name))


@router.post("/heads", status_code=202)
def fit_head(server: TheServer, reviewer: Reviewer, wanted: WantedHead) -> OwnHead:
    """Fit a head on the confirmed individuals of a mode. It is not used until it is switched on."""
    return OwnHead.model_validate(heads.ask_to_fit(server, wanted.mode, reviewer.name))


@router.post("/bundles", status_code=201)
def add_bundle(
    server: TheServer,
    admin: Admin,
    mode: Annotated[Mode, Form()],
    file: Annotated[UploadFile, File()],
) -> OwnHead:
    """Add a zipped bundle: a head from `trapline train classifier`, or your own ONNX network."""
    return OwnHead.model_validate(heads.add_bundle(server, file.file.read(), mode, admin.name))


@router.patch("/heads/{head_id}")
def switch_head(server: TheServer, db: Db, _: Admin, head_id: Id, use: Use) -> OwnHead:
    """Switch a head on or off. Everything that no person has named is then relabelled."""
    head = found(db.get(HeadRow, head_id), "head")
    heads.switch(server, head, use.in_use)
    return OwnHead.model_validate(head).model_copy(update={"in_use": use.in_use})


@router.post("/checklist")
def set_checklist(
    server: TheServer,
    _: Admin,
    traps: Annotated[list[Line], Form(max_length=1000)],
    file: Annotated[UploadFile, File()],
) -> Listed:
    """Name only these species on these traps. Its names also become available to reviewers."""
    name = "".join(filter(str.isprintable, file.filename or "checklist"))[:200]
    checklist = parse_checklist(file.file.read(MAX_BYTES + 1), name)
    with server.database.write() as db:
        heads.set_checklist(db, [trap_named(db, trap) for trap in traps], checklist, name)
    species = {entry.taxon.name for entry in checklist.entries if entry.taxon.rank == "species"}
    return Listed(species=len(species), unread=list(checklist.unread[:100]))


@router.post("/checklist/lift", status_code=204)
def lift_checklist(server: TheServer, _: Admin, chosen: Traps) -> None:
    with server.database.write() as db:
        heads.set_checklist(db, [trap_named(db, trap) for trap in chosen.traps], None)

"""The encoder, the heads and the checklists."""

from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request, Response
from sqlmodel import col, select

from trapline.server.identify.status import MOST_COUNTED
from trapline.server.identify.tables import REVIEWED, HeadRow
from trapline.server.tables import IndividualRow
from trapline.server.web.api import identification as api
from trapline.server.web.dependencies import Admin, Db, Id, Reviewer, TheServer
from trapline.server.web.errors import found
from trapline.server.web.rendering import redirect, render

PATH = "/identification"
router = APIRouter(prefix=PATH)


@router.get("")
def identification_page(request: Request, server: TheServer, db: Db) -> Response:
    reviewed = select(IndividualRow.mode).where(REVIEWED).order_by(col(IndividualRow.id).desc())
    return render(
        request,
        "identification.html",
        overview=api.overview(server, db),
        most_counted=MOST_COUNTED,
        last_reviewed=db.exec(reviewed.limit(1)).first(),
    )


@router.post("/encoder")
def install(
    server: TheServer, admin: Admin, wanted: Annotated[api.WantedEncoder, Form()]
) -> Response:
    api.install_encoder(server, admin, wanted)
    return redirect(PATH)


@router.post("/heads")
def fit(
    server: TheServer, reviewer: Reviewer, wanted: Annotated[api.WantedHead, Form()]
) -> Response:
    api.fit_head(server, reviewer, wanted)
    return redirect(PATH)


@router.post("/heads/{head_id}")
def switch(
    server: TheServer, db: Db, admin: Admin, head_id: Id, use: Annotated[api.Use, Form()]
) -> Response:
    api.switch_head(server, db, admin, head_id, use)
    return redirect(PATH, "Switched. Everything that no person has named is being relabelled.")


@router.get("/heads/{head_id}.zip")
def download(server: TheServer, db: Db, head_id: Id) -> Response:
    head = found(db.get(HeadRow, head_id), "head")
    return Response(
        found(server.images.get(head.sha256 or ""), "head"), media_type="application/zip"
    )


@router.post("/bundles")
def add_bundle(head: Annotated[api.OwnHead, Depends(api.add_bundle)]) -> Response:
    return redirect(PATH, f"Added {head.name}. Nothing changes until you switch to it.")


@router.post("/checklist")
def set_checklist(listed: Annotated[api.Listed, Depends(api.set_checklist)]) -> Response:
    unread = f" Not read as a name: {'; '.join(listed.unread)}" if listed.unread else ""
    return redirect(PATH, f"The checklist has {listed.species:,} species.{unread}")


@router.post("/checklist/lift")
def lift_checklist(
    server: TheServer, admin: Admin, chosen: Annotated[api.Traps, Form()]
) -> Response:
    api.lift_checklist(server, admin, chosen)
    return redirect(PATH, "The checklist is lifted.")

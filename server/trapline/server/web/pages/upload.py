"""The page for uploading photos and for counting held frames again."""

from functools import cache
from typing import Annotated
from zoneinfo import available_timezones

from fastapi import APIRouter, Form, Request, Response

from trapline.server.traps import trap_menu
from trapline.server.web.api import imports as api
from trapline.server.web.dependencies import Admin, Db, Now, Reviewer, TheServer
from trapline.server.web.fields import Line
from trapline.server.web.rendering import redirect, render

router = APIRouter(prefix="/upload")

_zones = cache(lambda: sorted(available_timezones()))


class Again(api.Days):
    trap: Line


@router.get("")
def upload_page(request: Request, db: Db, now: Now, _: Reviewer) -> Response:
    return render(
        request,
        "upload.html",
        imports=api.list_imports(db, now),
        traps=[trap for trap in trap_menu(db) if trap.mode != "duct"],
        zones=_zones(),
        max_bytes=api.MAX_PHOTO_BYTES,
    )


@router.get("/progress")
def progress(request: Request, db: Db, now: Now, _: Reviewer) -> Response:
    return render(request, "upload_progress.html", imports=api.list_imports(db, now))


@router.post("/reprocess")
def reprocess(server: TheServer, admin: Admin, again: Annotated[Again, Form()]) -> Response:
    api.reprocess(server, admin, again.trap, again)
    return redirect("/upload", f"The frames of {again.trap} will be counted again.")


@router.post("/{trap}/stop")
def stop(server: TheServer, reviewer: Reviewer, trap: api.TrapName) -> Response:
    api.stop(server, reviewer, trap)
    return redirect("/upload", "Stopped. What was counted before stays.")


@router.post("/{trap}/remove")
def remove(server: TheServer, admin: Admin, trap: api.TrapName) -> Response:
    api.remove(server, admin, trap)
    return redirect("/upload", f"The imported photos of {trap} have been removed.")

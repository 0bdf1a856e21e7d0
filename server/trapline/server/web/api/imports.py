"""Uploading photos, and counting held frames again."""

from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

import anyio
from fastapi import APIRouter, Query, Request
from fastapi import Path as InPath
from pydantic import BaseModel, Field, ValidationError
from sqlmodel import select
from starlette.concurrency import run_in_threadpool

from trapline.server.context import Server
from trapline.server.imports import orders
from trapline.server.imports.intake import Intake, note_skipped, take_in
from trapline.server.imports.status import CountingStatus, statuses
from trapline.server.imports.tables import ImportedPhoto
from trapline.server.imports.targets import StillMode, open_target, target_named
from trapline.server.selection import NO_CONTROL_CHARACTERS
from trapline.server.web.dependencies import Admin, Db, Now, Reviewer, TheServer
from trapline.server.web.fields import Day, Filled, Line
from trapline.shared.errors import UserError
from trapline.shared.folders import list_photos
from trapline.shared.settings.base import explained
from trapline.shared.settings.counting import CountingSettings
from trapline.shared.settings.site import Site

router = APIRouter(tags=["Import"])

MAX_PHOTO_BYTES = 200_000_000
_MAX_DEPTH, _MAX_NAME_BYTES = 16, 255

TrapName = Annotated[str, InPath(max_length=200, pattern=NO_CONTROL_CHARACTERS)]


class NewImport(Filled):
    trap: Line = Field(description="A trap's name; it is added if it is new")
    mode: StillMode | None = Field(None, description="Needed for a new trap")
    timezone: Line | None = Field(None, description="By default the trap's, or else UTC")
    latitude: float | None = Field(None, ge=-90, le=90)
    longitude: float | None = Field(None, ge=-180, le=180)


class OpenImport(BaseModel):
    trap: str
    timezone: str
    stamps: list[str] = Field(description="Of the photos that have come: do not send them again")


class Outcome(BaseModel):
    outcome: Literal["new", "repeat", "skipped", "passed over"]
    detail: str = ""  # the trap that has it, why it was skipped, or a doubt about its time


class Days(Filled):
    first: Day | None = None
    last: Day | None = None


@router.get("/imports")
def list_imports(db: Db, now: Now) -> list[CountingStatus]:
    """Every import and reprocessing, with its progress."""
    return statuses(db, now)


@router.post("/imports")
def open_import(server: TheServer, _: Reviewer, wanted: NewImport) -> OpenImport:
    """Say whose photos will follow. Then send each, and ask for them to be counted."""
    try:
        site = Site(**wanted.model_dump(exclude={"trap", "mode"}, exclude_none=True))
    except ValidationError as error:
        raise explained(error, "the site") from None
    target = open_target(server, wanted.trap, wanted.mode, site, CountingSettings())
    stamps = select(ImportedPhoto.stamp).filter_by(series_id=target.series_id)
    with server.database.read() as db:
        known = db.exec(stamps.where(ImportedPhoto.stamp != "")).all()
    return OpenImport(trap=target.trap, timezone=target.zone.key, stamps=list(known))


@router.put(
    "/photos/{trap}",
    openapi_extra={"requestBody": {"content": {"application/octet-stream": {}}}},
)
async def upload_photo(
    request: Request,
    server: TheServer,
    _: Reviewer,
    trap: TrapName,
    name: Annotated[str, Query(min_length=1, max_length=1000, pattern=NO_CONTROL_CHARACTERS)],
    stamp: Annotated[str, Query(max_length=1200, pattern=NO_CONTROL_CHARACTERS)] = "",
) -> Outcome:
    """The body is the file. `name` is its path within its folder; `stamp` is any mark of yours."""
    within = PurePath(name)
    parts = within.parts
    too_long = len(parts) > _MAX_DEPTH or any(len(p.encode()) > _MAX_NAME_BYTES for p in parts)
    if not parts or too_long or within.anchor or ".." in parts:
        raise UserError("name is a file's path within its folder, like night-1/IMG_0001.JPG")
    with TemporaryDirectory() as folder:
        path = Path(folder, *parts)
        path.parent.mkdir(parents=True, exist_ok=True)
        async with await anyio.open_file(path, "wb") as file:
            async for chunk in request.stream():
                await file.write(chunk)
        return await run_in_threadpool(_take, server, trap, Path(folder), stamp)


@router.post("/imports/{trap}/count", status_code=204)
def count_photos(server: TheServer, db: Db, _: Reviewer, trap: TrapName) -> None:
    """All of the photos have been sent. Otherwise they are counted after five quiet minutes."""
    orders.count_now(server, target_named(db, trap))


@router.post("/imports/{trap}/reprocess", status_code=204)
def reprocess(server: TheServer, _: Admin, trap: TrapName, days: Days) -> None:
    """Count held frames again with this version's detector. People's decisions stand."""
    orders.reprocess(server, trap, days.first, days.last, CountingSettings())


@router.post("/imports/{trap}/stop", status_code=204)
def stop(server: TheServer, _: Reviewer, trap: TrapName) -> None:
    """Stop counting, and drop the photos that wait. What was counted before stays."""
    orders.call_off(server, trap)


@router.delete("/imports/{trap}", status_code=204)
def remove(server: TheServer, _: Admin, trap: TrapName) -> None:
    """Delete the trap's imported photos and their insects, and the trap if it was made for them."""
    orders.remove_photos(server, trap)


def _take(server: Server, trap: str, folder: Path, stamp: str) -> Outcome:
    """`folder` holds the one file, so it is read just as `trapline import` would read it."""
    with server.database.read() as db:
        target = target_named(db, trap)
    listing, intake = list_photos(folder, target.zone), Intake()
    note_skipped(server, folder, listing, intake)
    list(take_in(server, target, listing.photos, intake, stamp))
    if intake.skipped:
        return Outcome(outcome="skipped", detail=intake.skipped[0].reason)
    if intake.repeats:
        return Outcome(outcome="repeat", detail=next(iter(intake.repeats)))
    return Outcome(outcome="new" if intake.new else "passed over", detail="".join(listing.warnings))

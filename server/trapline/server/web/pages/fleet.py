"""The first page: who needs a visit, then every trap."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from trapline.server.web.api.fleet import show_fleet
from trapline.server.web.api.traps import TrapListing, list_traps, recent_since
from trapline.server.web.dependencies import Db, Now
from trapline.server.web.rendering import render

router = APIRouter()


@router.get("/")
def fleet_page(
    request: Request, db: Db, now: Now, listing: Annotated[TrapListing, Query()]
) -> Response:
    return render(
        request,
        "fleet.html",
        fleet=show_fleet(db),
        listed=list_traps(db, now, listing),
        listing=listing,
        since=recent_since(now),
    )

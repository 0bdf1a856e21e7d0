"""The first page: who needs a visit, then every trap."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from trapline.server.identify.status import waiting
from trapline.server.web.api.fleet import show_fleet
from trapline.server.web.api.traps import TrapListing, list_traps, recent_since
from trapline.server.web.dependencies import Db, Now, TheServer
from trapline.server.web.rendering import render

router = APIRouter()


@router.get("/")
def fleet_page(
    request: Request, server: TheServer, db: Db, now: Now, listing: Annotated[TrapListing, Query()]
) -> Response:
    return render(
        request,
        "fleet.html",
        fleet=show_fleet(db),
        listed=list_traps(db, now, listing),
        listing=listing,
        waiting=waiting(server, db),
        since=recent_since(now),
    )

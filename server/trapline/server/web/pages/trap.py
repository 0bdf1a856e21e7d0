"""One trap's pages."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from trapline.server.web.api.alerts import AlertFilter, list_alerts
from trapline.server.web.api.catch import list_cards, show_catch
from trapline.server.web.api.frames import FrameChoice, latest_frame, show_frames
from trapline.server.web.api.individuals import InsectFilter, list_individuals
from trapline.server.web.api.trap_health import RecentWindow, show_health
from trapline.server.web.api.traps import TheTrap, show_trap
from trapline.server.web.api.window import Window
from trapline.server.web.dependencies import Db, Now, TheServer
from trapline.server.web.fields import PageNumber
from trapline.server.web.rendering import render

router = APIRouter(prefix="/traps/{trap_id}")

_LATEST_INSECTS = 18
_DAYS_LISTED = 31


class PagedWindow(Window):
    page: PageNumber = 1


@router.get("")
def overview(
    request: Request,
    db: Db,
    server: TheServer,
    now: Now,
    trap: TheTrap,
    window: Annotated[Window, Query()],
) -> Response:
    view = show_trap(db, now, trap)
    latest = InsectFilter(trap=trap.id, last=window.last, limit=_LATEST_INSECTS)
    return render(
        request,
        "trap.html",
        trap=view,
        window=window,
        alerts=list_alerts(db, AlertFilter(trap=trap.id)).alerts if view.open_alerts else [],
        frame=latest_frame(db, server, trap),
        catch=show_catch(db, now, trap, window),
        insects=list_individuals(db, latest).individuals,
    )


@router.get("/frames")
def frames(
    request: Request,
    db: Db,
    server: TheServer,
    now: Now,
    trap: TheTrap,
    choice: Annotated[FrameChoice, Query()],
) -> Response:
    reel = show_frames(db, server, trap, choice)
    if request.headers.get("hx-target") == "frame":
        return render(request, "trap_frame.html", reel=reel)
    catch = reel.day and show_catch(db, now, trap, Window(first=reel.day, last=reel.day))
    return render(
        request, "trap_frames.html", trap=show_trap(db, now, trap), reel=reel, catch=catch
    )


@router.get("/days")
def days(
    request: Request, db: Db, now: Now, trap: TheTrap, window: Annotated[PagedWindow, Query()]
) -> Response:
    catch = show_catch(db, now, trap, window)
    rest = catch.days[::-1][(window.page - 1) * _DAYS_LISTED :]
    return render(
        request,
        "trap_days.html",
        trap=show_trap(db, now, trap),
        window=window,
        catch=catch,
        listed=rest[:_DAYS_LISTED],
        more=len(rest) > _DAYS_LISTED,
    )


@router.get("/cards")
def cards(
    request: Request, db: Db, now: Now, trap: TheTrap, page: Annotated[PageNumber, Query()] = 1
) -> Response:
    listed = list_cards(db, trap, page)
    return render(
        request, "trap_cards.html", trap=show_trap(db, now, trap), listed=listed, page=page
    )


@router.get("/health")
def health(
    request: Request, db: Db, now: Now, trap: TheTrap, window: Annotated[RecentWindow, Query()]
) -> Response:
    working = show_health(db, now, trap, window)
    return render(
        request, "trap_health.html", trap=show_trap(db, now, trap), window=window, working=working
    )

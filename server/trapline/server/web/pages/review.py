"""The review grid, the page that splits a track, and the record of who decided what."""

from typing import Annotated

from fastapi import APIRouter, Form, Path, Query, Request, Response
from sqlmodel import col, select

from trapline.server.identify.grid import GridFilters
from trapline.server.identify.pieces import seams
from trapline.server.identify.status import waiting
from trapline.server.tables import IndividualRow, Trap
from trapline.server.web.api import review
from trapline.server.web.dependencies import Db, Id, Now, Reviewer, TheServer, Viewer
from trapline.server.web.errors import found
from trapline.server.web.fields import BigId, RowId
from trapline.server.web.rendering import redirect, render

router = APIRouter(prefix="/review")


@router.get("")
def grid_page(
    request: Request,
    db: Db,
    server: TheServer,
    visitor: Viewer,
    filters: Annotated[GridFilters, Query()],
) -> Response:
    own = [done.id for done in review.list_actions(db, visitor.name) if not done.undone_at]
    return render(
        request,
        "review.html",
        filters=filters,
        grid=review.list_for_review(db, filters),
        undoable=own[::-1],
        traps=db.exec(
            select(Trap.name).where(col(Trap.mode).is_not(None)).order_by(Trap.name)
        ).all(),
        waiting=waiting(server, db),
    )


@router.get("/history")
def history_page(request: Request, db: Db, before: RowId | None = None) -> Response:
    return render(request, "review_history.html", actions=review.list_actions(db, None, before))


@router.post("/history/{action_id}/undo")
def undo(server: TheServer, now: Now, reviewer: Reviewer, action_id: Id) -> Response:
    done = review.undo(server, now, reviewer, action_id)
    return redirect("/review/history", f"Undone: {done.summary}.")


@router.get("/split/{individual_id}")
def split_page(request: Request, db: Db, individual_id: Annotated[BigId, Path()]) -> Response:
    row = found(db.get(IndividualRow, individual_id), "individual")
    return render(
        request,
        "review_split.html",
        row=row,
        trap=db.get_one(Trap, row.trap_id),
        crops=sorted(row.record.crops, key=lambda crop: crop.capture),
        seams=seams(db, row),
        actions=review.actions_on(db, individual_id),
    )


@router.post("/split/{individual_id}")
def split(
    server: TheServer,
    now: Now,
    reviewer: Reviewer,
    individual_id: Annotated[BigId, Path()],
    capture: Annotated[RowId, Form()],
) -> Response:
    wish = review.Split(do="split", ids=[individual_id], capture=capture)
    review.decide(server, now, reviewer, wish)
    return redirect("/review?sort=newest&show=counted", "Split. The two insects come first below.")

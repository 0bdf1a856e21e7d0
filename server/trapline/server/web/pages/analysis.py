"""The analysis page and the export page, which share their filters."""

from concurrent.futures import wait
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from sqlmodel import Session

from trapline.server.exports.options import ExportOptions
from trapline.server.selection import Selection
from trapline.server.traps import trap_menu
from trapline.server.web.analysis_report import MAX_COMPARED, MIN_ARRIVALS, Question
from trapline.server.web.api import analysis, exports
from trapline.server.web.dependencies import Db, Now, TheServer
from trapline.server.web.rendering import render

router = APIRouter()


@router.get("/analysis")
def analysis_page(
    request: Request, db: Db, server: TheServer, question: Annotated[Question, Query()]
) -> Response:
    job = analysis.start(request, server, question)
    if "csv" in request.query_params:  # a download cannot show progress
        wait([job.future])
    limits = {"max_compared": MAX_COMPARED, "min_arrivals": MIN_ARRIVALS}
    answer = analysis.answer_of(job)
    return render(request, "analysis.html", answer=answer, **limits, **_filters(db, question))


@router.get("/export")
def export_page(request: Request, db: Db, options: Annotated[ExportOptions, Query()]) -> Response:
    return render(request, "export.html", **_filters(db, options))


@router.get("/export/file")
def download(server: TheServer, now: Now, options: Annotated[ExportOptions, Query()]) -> Response:
    """As /api/export, but a refusal is shown as a page."""
    return exports.export(server, now, options)


def _filters(db: Session, chosen: Selection) -> dict[str, object]:
    traps = trap_menu(db)
    return {
        "chosen": chosen,
        "all_traps": traps,
        "groups": sorted({trap.group for trap in traps} - {""}),
        "modes": sorted({trap.mode for trap in traps if trap.mode}),
    }

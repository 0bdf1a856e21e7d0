"""Rates, rhythms and richness."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel

from trapline.server.web.analysis_report import Analysis, Question, analyse
from trapline.server.web.dependencies import TheServer
from trapline.server.web.errors import Problem
from trapline.server.web.slow_work import Job, SlowWork

router = APIRouter(tags=["Analysis"])


class Answer(BaseModel):
    done: bool
    share_done: float
    analysis: Analysis | None  # None until it is done, and where nothing was recorded


@router.get(
    "/analysis",
    responses={
        202: {"model": Answer, "description": "Still at work: ask again"},
        429: {"model": Problem, "description": "Too many analyses are waiting"},
    },
)
def get_analysis(
    request: Request, response: Response, server: TheServer, question: Annotated[Question, Query()]
) -> Answer:
    """Catch per trap-hour, daily rhythms and richness for the traps of one mode.

    A long analysis answers 202 with its progress; ask again with the same query.
    """
    answer = answer_of(start(request, server, question))
    response.status_code = 200 if answer.done else 202
    return answer


def start(request: Request, server: TheServer, question: Question) -> Job[Analysis | None]:
    analyses: SlowWork[Analysis | None] = request.app.state.analyses
    return analyses.get(question, partial(analyse, server, question))


def answer_of(job: Job[Analysis | None]) -> Answer:
    if job.future.done():
        return Answer(done=True, share_done=1, analysis=job.future.result())
    return Answer(done=False, share_done=job.share_done, analysis=None)

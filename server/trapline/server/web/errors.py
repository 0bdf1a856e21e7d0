"""Faults as one clear sentence: on a page for people, as `{"detail": …}` for programs."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any, TypeVar

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from trapline.server.web.gate import wants_page
from trapline.server.web.rendering import render
from trapline.shared.errors import UserError

Found = TypeVar("Found")


class Problem(BaseModel):
    detail: str


PROBLEMS: dict[int | str, dict[str, Any]] = {
    status: {"model": Problem, "description": description}
    for status, description in {
        400: "The request cannot be carried out; `detail` says why",
        401: "No valid token or session",
        403: "The role does not allow it",
        404: "No such thing",
        422: "A value is malformed or out of range",
    }.items()
}


def found(thing: Found | None, what: str) -> Found:
    if thing is None:
        raise HTTPException(404, f"there is no such {what}")
    return thing


def explain_errors(app: FastAPI) -> None:
    @app.exception_handler(UserError)
    def mistaken(request: Request, error: UserError) -> Response:
        return _answer(request, 400, str(error))

    @app.exception_handler(HTTPException)
    def refused(request: Request, error: HTTPException) -> Response:
        return _answer(request, error.status_code, error.detail, error.headers)

    @app.exception_handler(RequestValidationError)
    def malformed(request: Request, error: RequestValidationError) -> Response:
        faults = [
            f"{'.'.join(map(str, fault['loc'][1:] or fault['loc']))}:"
            f" {fault['msg'].removeprefix('Value error, ')}"
            for fault in error.errors()[:10]
        ]
        return _answer(request, 422, "; ".join(faults))


def _answer(
    request: Request, status: int, detail: str, headers: Mapping[str, str] | None = None
) -> Response:
    # JSON can spell half a surrogate pair, which an error may quote and UTF-8 cannot hold.
    detail = detail.encode(errors="replace").decode()
    if not wants_page(request):
        return JSONResponse({"detail": detail}, status, headers)
    page = render(request, "error.html", heading=HTTPStatus(status).phrase, detail=detail)
    page.status_code = status
    page.headers.update(headers or {})
    return page

"""Logging in and out."""

import re
from datetime import timedelta
from typing import Annotated, Literal

from fastapi import APIRouter, Form, HTTPException, Query, Request, Response
from sqlmodel import Session

from trapline.server.access import credentials
from trapline.server.access.accounts import MAX_NAME_LENGTH, MAX_PASSWORD_LENGTH, check_password
from trapline.server.access.attempts import WAIT_S, Attempts
from trapline.server.access.tables import User
from trapline.server.context import Server
from trapline.server.web.dependencies import Db, TheServer, Viewer
from trapline.server.web.gate import SESSION_COOKIE
from trapline.server.web.rendering import redirect, render

router = APIRouter()

# Browsers read "//host" and "/\host" as another site, and skip tabs and line breaks in between.
_OWN_PATH = re.compile(r"/(?![/\\])[^\x00-\x20]*")


@router.get("/login")
def login_page(
    request: Request,
    db: Db,
    key: str = "",
    next_path: Annotated[str, Query(alias="next")] = "/",
) -> Response:
    if not key:
        return _form(request, next_path)
    if visitor := credentials.holder(db, key, "link", request.app.state.server.clock()):
        return start_session(request, visitor.user_id, redirect("/"), "link")
    return _form(request, next_path, "This link has expired. Ask an admin for a new one.", 401)


@router.post("/login")
def log_in(
    request: Request,
    db: Db,
    name: Annotated[str, Form(max_length=2 * MAX_NAME_LENGTH)],
    password: Annotated[str, Form(max_length=MAX_PASSWORD_LENGTH)],
    next_path: Annotated[str, Form(alias="next")] = "/",
) -> Response:
    # There is no session yet to tie a token to, so the browser's own word is taken.
    origin = request.headers.get("origin")
    if origin is not None and origin.partition("://")[2] != request.headers.get("host"):
        raise HTTPException(403, "log in from this server's own page")
    try:
        user = checked_user(request, db, name, password)
    except HTTPException as refusal:
        page = _form(request, next_path, refusal.detail, refusal.status_code, name)
        page.headers.update(refusal.headers or {})
        return page
    onward = redirect(next_path if _OWN_PATH.fullmatch(next_path) else "/")
    return start_session(request, user.id, onward)


@router.post("/logout")
def log_out(server: TheServer, visitor: Viewer) -> Response:
    with server.database.write() as db:
        credentials.revoke(db, visitor.user_id, visitor.credential_id)
    response = redirect("/login")
    response.delete_cookie(SESSION_COOKIE)
    response.headers["clear-site-data"] = '"cache"'  # the pictures that the browser has kept
    return response


def checked_user(request: Request, db: Session, name: str, password: str) -> User:
    """The user with this password, within the limit on attempts."""
    attempts: Attempts = request.app.state.attempts
    address = request.client.host if request.client else ""
    if not attempts.allow(address, name):
        wait = f"Too many attempts. Try again in {WAIT_S // 60} minutes."
        raise HTTPException(429, wait, {"retry-after": str(WAIT_S)})
    user = check_password(db, name, password)
    if user is None:
        attempts.failed(address, name)
        raise HTTPException(401, "That name and password do not match.")
    attempts.succeeded(address, name)
    return user


def start_session(
    request: Request,
    user_id: int,
    response: Response,
    way_in: Literal["password", "link"] = "password",
) -> Response:
    server: Server = request.app.state.server
    with server.database.write() as db:
        secret = credentials.issue(db, user_id, "session", server.clock(), label=way_in)
    response.set_cookie(
        SESSION_COOKIE,
        secret,
        max_age=int((credentials.LIFETIMES["session"] or timedelta()).total_seconds()),
        httponly=True,
        samesite="lax",
        secure=request.url.scheme == "https",
    )
    return response


def _form(
    request: Request, next_path: str, problem: str = "", status: int = 200, name: str = ""
) -> Response:
    page = render(request, "login.html", next_path=next_path, problem=problem, name=name)
    page.status_code = status
    return page

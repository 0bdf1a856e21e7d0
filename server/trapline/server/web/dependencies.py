"""What a route can ask for: the server, a database session, the time, and a visitor's role."""

import secrets
from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Path, Request
from sqlmodel import Session

from trapline.server.access.roles import Role, Visitor
from trapline.server.context import Server
from trapline.server.web.fields import MAX_ID

_SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
_FORM_TYPES = ("application/x-www-form-urlencoded", "multipart/form-data")


async def _server(request: Request) -> Server:
    server: Server = request.app.state.server
    return server


def _session(request: Request) -> Iterator[Session]:
    with request.app.state.server.database.read() as db:
        yield db


async def _now(request: Request) -> datetime:
    return (await _server(request)).clock()


def _at_least(role: Role) -> Any:
    async def visitor(request: Request) -> Visitor:
        found: Visitor = request.state.visitor
        if not found.may(role):
            raise HTTPException(403, f"this needs the {role} role, and yours is {found.role}")
        return found

    return Depends(visitor)


async def check_csrf(request: Request) -> None:
    """A change made with the session's cookie must also carry the page's token."""
    expected = request.state.csrf_token
    if request.method in _SAFE_METHODS or expected is None:
        return
    sent: object = request.headers.get("x-csrf-token")
    if sent is None and request.headers.get("content-type", "").startswith(_FORM_TYPES):
        sent = (await request.form()).get("csrf_token")
    if not (isinstance(sent, str) and secrets.compare_digest(sent.encode(), expected.encode())):
        raise HTTPException(403, "this page is out of date; reload it and try again")


TheServer = Annotated[Server, Depends(_server)]
Db = Annotated[Session, Depends(_session)]  # for queries; write in `server.database.write()`
Now = Annotated[datetime, Depends(_now)]
Viewer = Annotated[Visitor, _at_least("viewer")]
Reviewer = Annotated[Visitor, _at_least("reviewer")]
Admin = Annotated[Visitor, _at_least("admin")]
Id = Annotated[int, Path(ge=1, le=MAX_ID)]

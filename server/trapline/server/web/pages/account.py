"""One's own password and API tokens."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from sqlmodel import Session

from trapline.server.access import accounts
from trapline.server.access.roles import ROLES, Visitor
from trapline.server.access.tables import User
from trapline.server.web.api import access
from trapline.server.web.dependencies import Db, Id, Now, TheServer, Viewer
from trapline.server.web.pages.login import checked_user, start_session
from trapline.server.web.rendering import redirect, render
from trapline.shared.errors import UserError

router = APIRouter(prefix="/account")


@router.get("")
def account_page(request: Request, db: Db, visitor: Viewer) -> Response:
    return _page(request, db, visitor)


@router.post("/password")
def change_password(
    request: Request,
    db: Db,
    server: TheServer,
    visitor: Viewer,
    password: Annotated[str, Form()],
    again: Annotated[str, Form()],
    current: Annotated[str, Form(max_length=accounts.MAX_PASSWORD_LENGTH)] = "",
) -> Response:
    access.in_person(visitor)
    if password != again:
        raise UserError("the two new passwords differ")
    if visitor.way_in == "password":
        checked_user(request, db, visitor.name, current)
    with server.database.write() as writing:
        accounts.set_password(writing, writing.get_one(User, visitor.user_id), password)
    done = redirect("/account", "Your password is set, and your other browsers are logged out.")
    return start_session(request, visitor.user_id, done)


@router.post("/tokens")
def add_token(
    request: Request,
    db: Db,
    server: TheServer,
    now: Now,
    visitor: Viewer,
    new: Annotated[access.NewToken, Form()],
) -> Response:
    return _page(request, db, visitor, access.add_token(server, now, visitor, new).token)


@router.post("/tokens/{token_id}/revoke")
def revoke_token(server: TheServer, visitor: Viewer, token_id: Id) -> Response:
    access.revoke_token(server, visitor, token_id)
    return redirect("/account", "The token is revoked.")


def _page(request: Request, db: Session, visitor: Visitor, secret: str = "") -> Response:
    return render(
        request,
        "account.html",
        me=access.me(db, visitor),
        tokens=access.list_tokens(db, visitor),
        secret=secret,
        roles=[role for role in ROLES if visitor.may(role)],
        shortest=accounts.MIN_PASSWORD_LENGTH,
    )

"""Users, and one's own API tokens."""

from datetime import datetime

from fastapi import APIRouter, HTTPException, Request
from pydantic import BaseModel
from sqlmodel import col, select

from trapline.server.access import accounts, credentials
from trapline.server.access.links import new_link
from trapline.server.access.roles import Role, Visitor, lesser
from trapline.server.access.tables import Credential, User
from trapline.server.web.dependencies import Admin, Db, Id, Now, TheServer, Viewer
from trapline.server.web.errors import found
from trapline.server.web.fields import Line
from trapline.shared.errors import UserError

router = APIRouter(tags=["Access"])

MAX_TOKENS = 100


class RoleChange(BaseModel):
    role: Role


class NewUser(RoleChange):
    name: Line


class Person(NewUser):
    id: int
    has_password: bool


class Invitation(BaseModel):
    name: str
    link: str


class NewToken(BaseModel):
    label: Line
    role: Role = "viewer"


class Token(NewToken):
    id: int
    created: datetime


class Secret(BaseModel):
    token: str


@router.get("/me")
def me(db: Db, visitor: Viewer) -> Person:
    """Who you are, with the role that this token or session has."""
    user = db.get_one(User, visitor.user_id)
    return _person(user).model_copy(update={"role": visitor.role})


@router.get("/users")
def list_users(db: Db, _: Admin) -> list[Person]:
    return [_person(user) for user in db.exec(select(User).order_by(User.name))]


@router.post("/users", status_code=201)
def add_user(request: Request, server: TheServer, admin: Admin, new: NewUser) -> Invitation:
    """Add a user. The link logs them in for a day, so that they can choose a password."""
    with server.database.write() as db:
        user = accounts.add_user(db, new.name, new.role)
    return invite_user(request, server, admin, user.id)


@router.post("/users/{user_id}/link")
def invite_user(request: Request, server: TheServer, _: Admin, user_id: Id) -> Invitation:
    """A new log-in link, for someone who has forgotten their password."""
    with server.database.write() as db:
        user = found(db.get(User, user_id), "user")
        link = new_link(db, user, str(request.base_url), server.clock())
    return Invitation(name=user.name, link=link)


@router.patch("/users/{user_id}")
def change_role(server: TheServer, _: Admin, user_id: Id, change: RoleChange) -> Person:
    with server.database.write() as db:
        user = found(db.get(User, user_id), "user")
        accounts.set_role(db, user, change.role)
    return _person(user)


@router.delete("/users/{user_id}", status_code=204)
def remove_user(server: TheServer, _: Admin, user_id: Id) -> None:
    """Their sessions and tokens stop working at once."""
    with server.database.write() as db:
        accounts.remove_user(db, found(db.get(User, user_id), "user"))


@router.get("/tokens")
def list_tokens(db: Db, visitor: Viewer) -> list[Token]:
    own = select(Credential).filter_by(user_id=visitor.user_id, kind="token")
    tokens = db.exec(own.order_by(col(Credential.id)))
    return [Token.model_validate(token, from_attributes=True) for token in tokens]


@router.post("/tokens", status_code=201)
def add_token(server: TheServer, now: Now, visitor: Viewer, new: NewToken) -> Secret:
    """Make a token, which is shown only this once. It needs a browser's session."""
    in_person(visitor)
    role = lesser(new.role, visitor.role)
    with server.database.write() as db:
        if len(list_tokens(db, visitor)) >= MAX_TOKENS:
            raise UserError(f"you have {MAX_TOKENS} tokens; revoke one first")
        token = credentials.issue(db, visitor.user_id, "token", now, role=role, label=new.label)
    return Secret(token=token)


@router.delete("/tokens/{token_id}", status_code=204)
def revoke_token(server: TheServer, visitor: Viewer, token_id: Id) -> None:
    """It needs a browser's session."""
    in_person(visitor)
    with server.database.write() as db:
        found(credentials.revoke(db, visitor.user_id, token_id) or None, "token")


def in_person(visitor: Visitor) -> None:
    """Otherwise a leaked token could give itself a successor, or take over the account."""
    if visitor.way_in == "token":
        raise HTTPException(403, "a token cannot change an account; log in with a browser")


def _person(user: User) -> Person:
    return Person.model_validate(user.model_dump() | {"has_password": bool(user.password_hash)})

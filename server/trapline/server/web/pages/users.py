"""The people who can log in."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from trapline.server.access.roles import ROLES
from trapline.server.web.api import access
from trapline.server.web.dependencies import Admin, Db, Id, TheServer
from trapline.server.web.rendering import redirect, render

router = APIRouter(prefix="/users")


@router.get("")
def users_page(request: Request, db: Db, admin: Admin) -> Response:
    return _page(request, access.list_users(db, admin))


@router.post("")
def add(
    request: Request,
    db: Db,
    server: TheServer,
    admin: Admin,
    new: Annotated[access.NewUser, Form()],
) -> Response:
    invitation = access.add_user(request, server, admin, new)
    return _page(request, access.list_users(db, admin), invitation)


@router.post("/{user_id}/link")
def invite(request: Request, db: Db, server: TheServer, admin: Admin, user_id: Id) -> Response:
    invitation = access.invite_user(request, server, admin, user_id)
    return _page(request, access.list_users(db, admin), invitation)


@router.post("/{user_id}/role")
def change_role(
    server: TheServer, admin: Admin, user_id: Id, change: Annotated[access.RoleChange, Form()]
) -> Response:
    person = access.change_role(server, admin, user_id, change)
    back = "/" if user_id == admin.user_id else "/users"
    return redirect(back, f"{person.name} now has the {person.role} role.")


@router.post("/{user_id}/remove")
def remove(server: TheServer, admin: Admin, user_id: Id) -> Response:
    access.remove_user(server, admin, user_id)
    return redirect("/users", "Removed.")


def _page(
    request: Request, people: list[access.Person], invitation: access.Invitation | None = None
) -> Response:
    return render(request, "users.html", people=people, invitation=invitation, roles=ROLES)

"""Adding a trap, and its key."""

import json
from base64 import b64encode
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from trapline.server.web.api import enrolment
from trapline.server.web.api.traps import TheTrap
from trapline.server.web.dependencies import Admin, TheServer
from trapline.server.web.rendering import redirect, render

router = APIRouter()


@router.get("/enrol")
def enrol_page(request: Request, server: TheServer, _: Admin) -> Response:
    return render(request, "enrol.html", address=enrolment.broker_address(server))


@router.post("/enrol")
def enrol(
    request: Request, server: TheServer, admin: Admin, new: Annotated[enrolment.NewTrap, Form()]
) -> Response:
    return _key_page(request, enrolment.enrol_trap(server, admin, new))


@router.post("/traps/{trap_id}/key")
def replace_key(
    request: Request,
    server: TheServer,
    admin: Admin,
    trap: TheTrap,
    link: Annotated[enrolment.Link, Form()],
) -> Response:
    return _key_page(request, enrolment.replace_key(server, admin, trap, link))


@router.post("/traps/{trap_id}/revoke")
def revoke(server: TheServer, admin: Admin, trap: TheTrap) -> Response:
    enrolment.revoke_trap(server, admin, trap)
    return redirect(f"/traps/{trap.id}/manage", f"{trap.name} is shut out. Its records stay.")


def _key_page(request: Request, key: enrolment.Key) -> Response:
    # The file is in the page itself, so that the server has no address that gives a key out.
    content = b64encode(json.dumps(key.file, indent=2).encode()).decode()
    return render(request, "key.html", key=key, content=content)

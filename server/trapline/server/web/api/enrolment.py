"""Adding traps to the fleet, describing them, and shutting them out."""

import json
from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from trapline.server.context import Server
from trapline.server.settings import load_settings, save_address
from trapline.server.sync import enrolment
from trapline.server.tables import Trap
from trapline.server.traps import trap_named
from trapline.server.web.api.traps import TheTrap
from trapline.server.web.dependencies import Admin, TheServer
from trapline.server.web.fields import Line, Paragraph
from trapline.shared.errors import UserError
from trapline.shared.sync.credentials import Credentials

router = APIRouter(tags=["Managing traps"])

Group = Annotated[Line, Field(description="Settings and models can be sent to a whole group")]


class Link(BaseModel):
    usb_only: bool = Field(False, description="The trap has no network")
    address: Line = Field("", description="This server, as traps reach it. Needed once.")


class NewTrap(Link):
    name: Line = Field(description="Letters, digits, - and _", examples=["orchard-3"])
    group: Group = ""


class Key(BaseModel):
    trap_id: int
    trap: str
    file_name: str
    file: dict[str, Any] = Field(description="Save it as JSON, for `trapline flash`. Given once.")
    local_only: bool = Field(description="The server has no address, so no other machine can call")
    restart_needed: bool = Field(description="The server must start again to take traps' calls")


class Description(BaseModel):
    group: Group | None = None
    notes: Paragraph | None = None


def broker_address(server: Server) -> str | None:
    """As it is saved, which may be newer than what the running server has read."""
    return load_settings(server.data).broker.address


@router.post("/traps", status_code=201)
def enrol_trap(server: TheServer, _: Admin, new: NewTrap) -> Key:
    _save_first_address(server, new)
    return _key(server, enrolment.enrol(server, new.name, new.group, usb_only=new.usb_only))


@router.post("/traps/{trap_id}/key")
def replace_key(server: TheServer, _: Admin, trap: TheTrap, link: Link) -> Key:
    """The old key stops working. This also lets a revoked trap back in."""
    _save_first_address(server, link)
    return _key(server, enrolment.enrol(server, trap.name, replace=True, usb_only=link.usb_only))


@router.post("/traps/{trap_id}/revoke", status_code=204)
def revoke_trap(server: TheServer, _: Admin, trap: TheTrap) -> None:
    """Shut a lost, stolen or retired trap out. Its records stay."""
    if trap.imported:
        raise UserError(f"{trap.name} holds imported photos, and has no key to revoke")
    enrolment.revoke(server, trap.name)


@router.patch("/traps/{trap_id}", status_code=204)
def describe_trap(server: TheServer, _: Admin, trap: TheTrap, change: Description) -> None:
    """What is left out stays as it is."""
    with server.database.write() as db:
        stored = db.get_one(Trap, trap.id)
        if change.group is not None:
            stored.group = enrolment.group_name(change.group)
        if change.notes is not None:
            stored.notes = change.notes


def _save_first_address(server: Server, link: Link) -> None:
    known = broker_address(server)
    if link.address and known is None:
        save_address(server.data, link.address)
    elif link.address and link.address.lower() != known:
        raise UserError(f"traps call this server {known}; `trapline enrol --address` changes that")


def _key(server: Server, credentials: Credentials) -> Key:
    with server.database.read() as db:
        trap = trap_named(db, credentials.trap)
    calls = credentials.host is not None
    return Key(
        trap_id=trap.id,
        trap=trap.name,
        file_name=f"{trap.name}.trapline.json",
        file=json.loads(credentials.to_json()),
        local_only=calls and credentials.authority is None,
        restart_needed=calls and broker_address(server) != server.settings.broker.address,
    )

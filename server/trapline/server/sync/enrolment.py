"""Letting traps into the fleet, and shutting them out."""

import secrets
from collections.abc import Callable

from sqlmodel import Session, col, select

from trapline.server.broker.certificates import authority_pem
from trapline.server.context import Server
from trapline.server.settings import load_settings
from trapline.server.sync.tables import TrapSecret
from trapline.server.tables import Trap
from trapline.server.traps import add_trap, trap_named
from trapline.shared.errors import UserError
from trapline.shared.sync.credentials import Credentials

_MAX_GROUP_LENGTH = 64


def group_name(typed: str) -> str:
    group = typed.strip()
    if len(group) > _MAX_GROUP_LENGTH or not group.isprintable():
        raise UserError(f"a group's name is one line of up to {_MAX_GROUP_LENGTH} characters")
    return group


def enrol(
    server: Server,
    name: str,
    group: str = "",
    *,
    replace: bool = False,
    usb_only: bool = False,
    secret: str | None = None,
    deliver: Callable[[Credentials], None] = lambda _: None,
) -> Credentials:
    """Add a trap or, with `replace`, give it a new secret and void the old one.

    `secret` is one that the trap holds already, and that a restored server has forgotten.
    Nothing changes if `deliver` raises, so a file that cannot be written locks no trap out.
    """
    group = group_name(group)
    credentials = credentials_for(server, name, secret or secrets.token_hex(32), usb_only=usb_only)
    with server.database.write() as session:
        trap = trap_named(session, name) if replace else add_trap(session, name, server.clock())
        if trap.imported:
            raise UserError(f"{name} holds imported photos; give the trap a name of its own")
        trap.group, trap.revoked_at = group or trap.group, None
        session.merge(TrapSecret(trap_id=trap.id, secret=credentials.secret))
        deliver(credentials)
    return credentials


def credentials_for(server: Server, name: str, secret: str, *, usb_only: bool) -> Credentials:
    if usb_only:
        return Credentials(trap=name, secret=secret)
    broker = load_settings(server.data).broker  # `enrol --address` may have just changed them
    if broker.address is None:
        return Credentials(trap=name, secret=secret, host="127.0.0.1", port=broker.local_port)
    authority = authority_pem(server)
    return Credentials(
        trap=name, secret=secret, host=broker.address, port=broker.port, authority=authority
    )


def revoke(server: Server, name: str) -> None:
    """Its records stay. A running broker drops its connection within seconds."""
    with server.database.write() as session:
        trap = trap_named(session, name)
        trap.revoked_at = trap.revoked_at or server.clock()
        if secret := session.get(TrapSecret, trap.id):
            session.delete(secret)


def trap_secrets(session: Session, name: str | None = None) -> dict[str, str]:
    """The secret of each trap that may call, or of that one."""
    query = select(Trap.name, TrapSecret.secret).where(col(TrapSecret.trap_id) == Trap.id)
    return dict(session.exec(query if name is None else query.where(Trap.name == name)).all())

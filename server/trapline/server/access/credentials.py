"""Sessions, API tokens and log-in links: random secrets that can be revoked at once."""

import hashlib
import secrets
from datetime import datetime, timedelta
from typing import Literal

from sqlalchemy import bindparam
from sqlmodel import Session, col, delete, select

from trapline.server.access.roles import Role, Visitor, lesser
from trapline.server.access.tables import Credential, User

Kind = Literal["session", "token", "link"]

LIFETIMES: dict[Kind, timedelta | None] = {
    "session": timedelta(days=30),
    "token": None,
    "link": timedelta(days=1),
}

# Built once, since every request runs it.
_HOLDER = (
    select(Credential, User)
    .join(User)
    .where(Credential.sha256 == bindparam("sha256"), Credential.kind == bindparam("kind"))
)


def issue(
    db: Session, user_id: int, kind: Kind, now: datetime, *, role: Role = "admin", label: str = ""
) -> str:
    """Make a secret for this user. It cannot be read back later."""
    db.exec(delete(Credential).where(col(Credential.expires) < now))
    secret = f"trapline_{secrets.token_urlsafe(32)}"
    lifetime = LIFETIMES[kind]
    db.add(
        Credential(
            sha256=_digest(secret),
            kind=kind,
            user_id=user_id,
            role=role,
            label=label,
            created=now,
            expires=now + lifetime if lifetime else None,
        )
    )
    return secret


def holder(db: Session, secret: str, kind: Kind, now: datetime) -> Visitor | None:
    found = db.exec(_HOLDER, params={"sha256": _digest(secret), "kind": kind}).first()
    if found is None:
        return None
    credential, user = found
    if credential.expires is not None and credential.expires <= now:
        return None
    role = lesser(user.role, credential.role)
    if kind == "session":
        way_in: Literal["link", "password"] = "link" if credential.label == "link" else "password"
        return Visitor(user.id, user.name, role, credential.id, way_in)
    return Visitor(user.id, user.name, role, credential.id, kind)


def revoke(db: Session, user_id: int, credential_id: int) -> bool:
    """Whether this user had such a credential."""
    theirs = delete(Credential).filter_by(id=credential_id, user_id=user_id)
    return db.exec(theirs).rowcount > 0


def revoke_all(db: Session, user_id: int, *kinds: Kind) -> None:
    db.exec(delete(Credential).filter_by(user_id=user_id).where(col(Credential.kind).in_(kinds)))


def _digest(secret: str) -> str:
    # The secrets hold 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()

"""Users and their passwords."""

import secrets
from functools import cache

from pwdlib import PasswordHash
from sqlmodel import Session, col, func, select

from trapline.server.access import credentials
from trapline.server.access.roles import Role
from trapline.server.access.tables import User
from trapline.shared.errors import UserError

MIN_PASSWORD_LENGTH = 10
MAX_PASSWORD_LENGTH = 256
MAX_NAME_LENGTH = 64

_hasher = PasswordHash.recommended()


def account_name(typed: str) -> str:
    # Phones capitalise the first letter and add a space after a completed word.
    return typed.strip().casefold()


def find_user(db: Session, name: str) -> User | None:
    name = account_name(name)
    return db.exec(select(User).where(User.name == name)).first() if name.isprintable() else None


def add_user(db: Session, name: str, role: Role) -> User:
    name = account_name(name)
    if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()):
        raise UserError(f"a name has 1 to {MAX_NAME_LENGTH} printable characters")
    if find_user(db, name):
        raise UserError(f"there is already a user named {name}")
    user = User(name=name, role=role)
    db.add(user)
    db.flush()
    return user


def set_role(db: Session, user: User, role: Role) -> None:
    if role != "admin":
        _keep_an_admin(db, user)
    user.role = role


def remove_user(db: Session, user: User) -> None:
    _keep_an_admin(db, user)
    credentials.revoke_all(db, user.id, "session", "token", "link")
    db.delete(user)


def set_password(db: Session, user: User, password: str) -> None:
    """Set it, and shut out whoever got in with the old one or with a link."""
    if not MIN_PASSWORD_LENGTH <= len(password) <= MAX_PASSWORD_LENGTH:
        raise UserError(f"a password has {MIN_PASSWORD_LENGTH} to {MAX_PASSWORD_LENGTH} characters")
    user.password_hash = _hasher.hash(password)
    credentials.revoke_all(db, user.id, "session", "link")


def check_password(db: Session, name: str, password: str) -> User | None:
    user = find_user(db, name)
    stored = user.password_hash if user else None
    # An unknown name takes as long as a wrong password, so timing does not reveal who exists.
    right = _hasher.verify(password, stored or _decoy_hash())
    return user if right and stored else None


@cache
def _decoy_hash() -> str:
    return _hasher.hash(secrets.token_hex())


def _keep_an_admin(db: Session, leaving: User) -> None:
    others = select(func.count()).where(User.role == "admin", col(User.id) != leaving.id)
    if leaving.role == "admin" and not db.exec(others).one():
        raise UserError(f"{leaving.name} is the only admin; make someone else an admin first")

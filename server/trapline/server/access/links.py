"""Links that log in, which is how an account is first opened: there is no default password."""

from datetime import datetime

from sqlmodel import Session, col, select

from trapline.server.access import credentials
from trapline.server.access.accounts import add_user, find_user
from trapline.server.access.tables import User
from trapline.server.context import Server
from trapline.shared.errors import UserError

FIRST_USER = "admin"


def login_link(server: Server, base_url: str, name: str | None = None) -> str:
    """A link that logs `name` in for a day. By default the first admin, who is made if need be."""
    with server.database.write() as db:
        if name is None:
            admins = select(User).where(User.role == "admin").order_by(col(User.id))
            user = db.exec(admins).first() or add_user(db, FIRST_USER, "admin")
        elif found := find_user(db, name):
            user = found
        else:
            raise UserError(f"there is no user named {name}")
        return new_link(db, user, base_url, server.clock())


def new_link(db: Session, user: User, base_url: str, now: datetime) -> str:
    """It replaces the user's earlier link."""
    credentials.revoke_all(db, user.id, "link")
    return f"{base_url.rstrip('/')}/login?key={credentials.issue(db, user.id, 'link', now)}"


def needs_first_login(server: Server) -> bool:
    """Whether no admin has chosen a password yet, so that only a link lets anyone in."""
    with server.database.read() as db:
        ready = select(User).where(User.role == "admin", col(User.password_hash).is_not(None))
        return db.exec(ready).first() is None

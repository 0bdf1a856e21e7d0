"""People, and the secrets that stand for them."""

from datetime import datetime

from sqlmodel import Field, SQLModel


class User(SQLModel, table=True):
    __tablename__ = "users"

    id: int = Field(default=None, primary_key=True)
    name: str = Field(unique=True)
    role: str
    password_hash: str | None = None  # until it is set, only a log-in link opens the account


class Credential(SQLModel, table=True):
    """A browser's session, an API token or a log-in link. Only the secret's hash is kept."""

    __tablename__ = "credentials"

    id: int = Field(default=None, primary_key=True)
    sha256: str = Field(unique=True)
    kind: str
    user_id: int = Field(foreign_key="users.id", ondelete="CASCADE", index=True)
    role: str  # the most that it allows, whatever its user may do
    label: str = ""  # what a token is for; how a session was opened
    created: datetime
    expires: datetime | None = None

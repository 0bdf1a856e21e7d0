"""What sync keeps beside the records."""

from datetime import datetime

from sqlalchemy import Index
from sqlmodel import Field, SQLModel


class TrapSecret(SQLModel, table=True):
    """Apart from `Trap`, so that no page or export can show it by accident."""

    __tablename__ = "trap_secret"

    trap_id: int = Field(foreign_key="trap.id", primary_key=True)
    secret: str


class ServerSecret(SQLModel, table=True):
    """In the database, so that every machine of a server has the same, and so has a backup."""

    __tablename__ = "server_secret"

    name: str = Field(primary_key=True)
    secret: str


class Ledger(SQLModel, table=True):
    """How many commits one server process made for a trap. A restore winds it back, which shows."""

    __tablename__ = "ledger"

    trap_id: int = Field(foreign_key="trap.id", primary_key=True)
    run: str = Field(primary_key=True)
    number: int


class PieceRow(SQLModel, table=True):
    """Part of an image that is still on its way."""

    __tablename__ = "piece"

    trap_id: int = Field(foreign_key="trap.id", primary_key=True)
    sha256: str = Field(primary_key=True)
    start: int = Field(primary_key=True)
    stop: int
    content: bytes
    received_at: datetime


class OrderRow(SQLModel, table=True):
    """What is wanted of a trap, and what it made of that."""

    __tablename__ = "trap_order"
    __table_args__ = (Index(None, "trap_id", "state"),)

    id: int = Field(default=None, primary_key=True)
    token: str = Field(unique=True)  # the id that the trap sees
    trap_id: int = Field(foreign_key="trap.id")
    kind: str
    text: str = ""
    sha256: str | None = None
    size: int = 0
    issued: datetime
    issued_by: str = ""
    # wanted, received, applied, rolled_back, refused, replaced or expired
    state: str = "wanted"
    detail: str = ""
    answered_at: datetime | None = None
    answered_by_store: str = ""


class SetAside(SQLModel, table=True):
    """Something that was not taken in as it came, for a person to look at."""

    __tablename__ = "set_aside"

    id: int = Field(default=None, primary_key=True)
    trap_id: int | None = Field(foreign_key="trap.id", index=True)  # None for a stranger
    reason: str
    count: int = 0
    last_at: datetime
    sample: bytes = b""  # the start of the latest one

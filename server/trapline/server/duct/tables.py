"""A batch is a span of a duct's time, so passages join it whenever they arrive."""

from datetime import datetime

from sqlalchemy import Index
from sqlmodel import Field, SQLModel

from trapline.server.tables import BIG_ID


class Batch(SQLModel, table=True):
    __tablename__ = "batch"
    __table_args__ = (Index(None, "trap_id", "start"),)

    id: int = Field(default=None, primary_key=True)
    trap_id: int = Field(foreign_key="trap.id", ondelete="CASCADE")
    name: str
    notes: str = ""
    by: str
    start: datetime
    end: datetime | None = None  # not included
    # What a person counted by hand, to check the trap against.
    hand_count: int | None = None
    hand_females: int | None = None


class AuditAnswer(SQLModel, table=True):
    """The sex that a person gave a cricket which was chosen at random."""

    __tablename__ = "audit_answer"

    individual_id: int = Field(
        primary_key=True, foreign_key="individual.id", ondelete="CASCADE", sa_type=BIG_ID
    )
    sex: str
    by: str
    at: datetime

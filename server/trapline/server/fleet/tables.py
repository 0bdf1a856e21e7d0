"""Alerts, where they are sent, and the pest thresholds that raise some of them."""

from datetime import datetime

from sqlalchemy import Index, text
from sqlmodel import Field, SQLModel

_OPEN = text("closed_at IS NULL")


class Alert(SQLModel, table=True):
    __tablename__ = "alert"
    __table_args__ = (
        Index(
            "ix_alert_open",
            "trap_id",
            "kind",
            "subject",
            unique=True,
            sqlite_where=_OPEN,
            postgresql_where=_OPEN,
        ),
        Index(None, "trap_id", "closed_at"),
    )

    id: int = Field(default=None, primary_key=True)
    trap_id: int = Field(foreign_key="trap.id")
    kind: str
    subject: str = ""  # tells apart alerts of one kind, such as two thresholds
    detail: str
    opened_at: datetime
    closed_at: datetime | None = Field(default=None, index=True)


class Channel(SQLModel, table=True):
    """Somewhere to send alerts."""

    __tablename__ = "channel"

    id: int = Field(default=None, primary_key=True)
    label: str
    url: str  # Apprise's; it holds a password or key, so it is never shown again
    service: str
    failing_since: datetime | None = None
    next_try: datetime | None = None


class Notice(SQLModel, table=True):
    """A line that a channel has yet to take."""

    __tablename__ = "notice"

    id: int = Field(default=None, primary_key=True)
    channel_id: int = Field(foreign_key="channel.id", ondelete="CASCADE", index=True)
    heading: str
    detail: str


class Threshold(SQLModel, table=True):
    """An alert is open while one trap has caught `count` or more of `taxon` in the last `days`."""

    __tablename__ = "threshold"

    id: int = Field(default=None, primary_key=True)
    taxon: str  # with everything below it; "" is any insect
    count: int
    days: int
    traps: str = ""  # the name of a trap or a group; "" is every trap

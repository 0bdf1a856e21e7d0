"""The core tables: traps, where they stood, and what they reported.

Records refer to each other by `series_id` and `number`, with no foreign key, because they arrive
in any order.
"""

from datetime import date, datetime
from typing import Any

import msgspec
from sqlalchemy import JSON, BigInteger, Index, Integer, UniqueConstraint, and_, func, literal
from sqlmodel import Field, SQLModel, col

from trapline.shared.records import Individual

# SQLite numbers rows by itself only where the key's type is spelt INTEGER.
BIG_ID = BigInteger().with_variant(Integer(), "sqlite")

_EFFORT_COLUMNS = "mode", "day", "test", "unusable", "series_id", "card", "time_source"

SQLModel.metadata.naming_convention = {
    "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    "uq": "uq_%(table_name)s_%(column_0_N_name)s",
    "fk": "fk_%(table_name)s_%(column_0_N_name)s",
    "pk": "pk_%(table_name)s",
}


def _own(default: bool | int | str, **options: Any) -> Any:
    """A column that the database fills, so that bulk inserts need not name it."""
    return Field(default, sa_column_kwargs={"server_default": literal(default)}, **options)


class Trap(SQLModel, table=True):
    __tablename__ = "trap"

    id: int = Field(default=None, primary_key=True)
    name: str = Field(unique=True)  # letters, digits, "-" and "_": safe in topics and paths
    mode: str | None = None  # unknown until the trap first reports
    group: str = ""
    notes: str = ""
    simulated: bool = False
    imported: bool = False  # photos from elsewhere: there is no device to hear from
    # Those of its latest deployment.
    timezone: str = "UTC"
    latitude: float | None = None
    longitude: float | None = None
    enrolled_at: datetime
    revoked_at: datetime | None = None
    last_contact: datetime | None = None  # by the server's clock
    # What the trap said when it last called.
    backlog_records: int = 0
    backlog_bytes: int = Field(default=0, sa_type=BigInteger)


class Deployment(SQLModel, table=True):
    """A trap's stay in one place. Records belong to it by their time."""

    __tablename__ = "deployment"
    __table_args__ = (UniqueConstraint("trap_id", "start"),)

    id: int = Field(default=None, primary_key=True)
    trap_id: int = Field(foreign_key="trap.id")
    start: datetime
    end: datetime | None = None  # not included
    place: str = ""
    latitude: float | None = None
    longitude: float | None = None
    timezone: str = "UTC"
    lure: str = ""
    height_m: float | None = None
    notes: str = ""
    # Set where it was made from the trap's own settings, which it follows until it is edited.
    setup_id: int | None = Field(default=None, sa_type=BigInteger)
    edited: bool = False


class Series(SQLModel, table=True):
    """One run of record numbers: the life of a trap's store, or an import."""

    __tablename__ = "series"
    __table_args__ = (UniqueConstraint("trap_id", "epoch"),)

    id: int = Field(default=None, primary_key=True)
    trap_id: int = Field(foreign_key="trap.id")
    epoch: str
    opened_at: datetime


class _RecordRow(SQLModel):
    id: int = Field(default=None, primary_key=True, sa_type=BIG_ID)
    trap_id: int = Field(foreign_key="trap.id")
    series_id: int = Field(foreign_key="series.id")
    number: int
    revision: int = Field(default=1, sa_type=BigInteger)
    # Random, fixed when the record is made: two copies of one card give a number different births.
    birth: int = Field(default=0, sa_type=BigInteger)


class CaptureRow(_RecordRow, table=True):
    """See `trapline.shared.records.Capture`."""

    __tablename__ = "capture"
    __table_args__ = (
        UniqueConstraint("series_id", "number"),
        # With all that effort is reckoned from, since a trap's rows lie all over the table.
        Index("ix_capture_effort", "trap_id", "time", "id", *_EFFORT_COLUMNS),
        Index(None, "frame_sha256"),
    )

    mode: str
    time: datetime
    time_source: str
    day: date  # at the site; for moths, the date on which the night began
    name: str = ""
    width: int = 0
    height: int = 0
    unusable: str | None = None
    test: bool = False
    in_view: int = 0
    card: int | None = None
    covered: float = 0.0
    frames: int = 1
    dropped_frames: int = 0
    jammed: bool = False
    # Either may name an image that the server does not hold: ask the image store.
    frame_sha256: str | None = None
    preview_sha256: str | None = None


class IndividualRow(_RecordRow, table=True):
    """See `trapline.shared.records.Individual`. `record` gives its track, crops and outline."""

    __tablename__ = "individual"
    __table_args__ = (
        UniqueConstraint("series_id", "number"),
        Index(None, "trap_id", "first_seen"),
        Index(None, "trap_id", "day"),
        Index(None, "series_id", "present", "last_capture"),
        Index(None, "taxon", "first_seen"),
    )

    mode: str
    first_capture: int
    first_seen: datetime
    last_capture: int
    last_seen: datetime
    day: date  # of `first_seen`, as for captures
    present: bool = False
    already_there: bool = False
    card: int | None = None
    score: float = 1.0
    length_mm: float | None = None
    direction: str | None = None
    sex: str | None = None
    crop_sha256: str | None = None  # the best one
    withdrawn: bool = False  # by the trap, or because it is `superseded`
    merged_into: int | None = None
    packed: bytes  # the whole record, as MessagePack
    # The server's own columns, which a new revision leaves alone.
    superseded: bool = _own(False)  # another row stands for this insect
    dismissed: bool = _own(False)  # debris, or merged away by a person
    taxon: str = _own("")  # the accepted name; a person's outranks a model's
    given_name: str = _own("")  # the name as it was given
    taxon_score: float | None = None
    guess_score: float | None = None  # the model's, for its likeliest taxon: review's order
    identified_by: str = _own("")
    identified_how: str = _own("")  # "model" or "person"
    identified_at: datetime | None = None
    reviewed_sex: str | None = None
    resolved_revision: int = _own(-1, sa_type=BigInteger)  # what people's decisions were laid on

    @property
    def record(self) -> Individual:
        return unpack_individual(self.packed)


class HealthRow(_RecordRow, table=True):
    """See `trapline.shared.health.Health`."""

    __tablename__ = "health"
    __table_args__ = (UniqueConstraint("series_id", "number"), Index(None, "trap_id", "time"))

    time: datetime
    time_source: str
    state: str = "awake"
    next_capture: datetime | None = None
    next_contact: datetime | None = None
    faults: list[list[str]] = Field(default_factory=list, sa_type=JSON)  # kind and detail
    temperature_c: float | None = None
    humidity_percent: float | None = None
    pressure_hpa: float | None = None
    battery_v: float | None = None
    cpu_temperature_c: float | None = None
    disk_free_mb: int | None = None


class GapRow(_RecordRow, table=True):
    """See `trapline.shared.health.Gap`."""

    __tablename__ = "gap"
    __table_args__ = (UniqueConstraint("series_id", "number"), Index(None, "trap_id", "time"))

    time: datetime
    last: datetime
    captures: int
    reason: str


class SetupRow(_RecordRow, table=True):
    """See `trapline.shared.health.Setup`."""

    __tablename__ = "setup"
    __table_args__ = (UniqueConstraint("series_id", "number"), Index(None, "trap_id", "time"))

    time: datetime
    time_source: str
    software: str
    settings_json: str
    simulated: bool = False


unpack_individual = msgspec.msgpack.Decoder(Individual).decode

# The one definition of the catch, and of the effort.
COUNTED = and_(~col(IndividualRow.withdrawn), ~col(IndividualRow.dismissed))
EFFORT = and_(col(CaptureRow.unusable).is_(None), ~col(CaptureRow.test))
# A person's word outranks the trap's.
SEX = func.coalesce(IndividualRow.reviewed_sex, IndividualRow.sex)

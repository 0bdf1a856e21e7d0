"""The running totals. Nothing here is a source: all of it follows from the core tables.

Database triggers (see the `tallies` migration) keep those of one trap, in the transaction that
changes a record, whoever changes it. Totals across traps would be one row that every writer waits
for, so `clades.catch_up` adds those up afterwards.
"""

from datetime import date
from typing import Any

from sqlalchemy import Index, text
from sqlmodel import Field, SQLModel

from trapline.server.tables import CaptureRow, IndividualRow

NO_CARD = -1
USABLE_EFFORT = "unusable = '' AND captures > 0"  # spelt out, so that it matches its index
# A copy of the database leaves these out, since copying the records fills them.
_DERIVED: dict[str, Any] = {"info": {"derived": True}, "sqlite_with_rowid": False}


def _key() -> Any:
    return Field(primary_key=True, sa_column_kwargs={"autoincrement": False})


def _partial(condition: str) -> dict[str, Any]:
    return {"sqlite_where": text(condition), "postgresql_where": text(condition)}


class DailyEffort(SQLModel, table=True):
    """Captures other than test shots."""

    __tablename__ = "daily_effort"
    __table_args__ = (Index("ix_daily_effort_usable", "day", **_partial(USABLE_EFFORT)), _DERIVED)

    trap_id: int = _key()
    day: date = _key()
    series_id: int = _key()
    card: int = _key()
    unusable: str = _key()  # "" for those that are `EFFORT`
    captures: int


class DailyCatch(SQLModel, table=True):
    """Individuals that are `COUNTED`."""

    __tablename__ = "daily_catch"
    __table_args__ = (
        Index("ix_daily_catch_pending", "trap_id", **_partial("individuals <> passed_on")),
        _DERIVED,
    )

    trap_id: int = _key()
    day: date = _key()
    series_id: int = _key()
    card: int = _key()
    taxon: str = _key()
    individuals: int
    backward: int  # how many of them are passages the wrong way through a duct
    passed_on: int = Field(sa_column_kwargs={"server_default": "0"})  # to the clades' totals


class TrapCatch(SQLModel, table=True):
    __tablename__ = "trap_catch"
    __table_args__ = _DERIVED

    trap_id: int = _key()
    individuals: int


class DailyClimate(SQLModel, table=True):
    """Sums of the sensors' readings, and how many there were, for each day in UTC."""

    __tablename__ = "daily_climate"
    __table_args__ = _DERIVED

    trap_id: int = _key()
    day: date = _key()
    temperature_c: float
    temperature_c_readings: int
    humidity_percent: float
    humidity_percent_readings: int
    battery_v: float
    battery_v_readings: int


class CladeTotal(SQLModel, table=True):
    """A taxon with everything below it."""

    __tablename__ = "clade_total"
    __table_args__ = _DERIVED

    clade: str = _key()
    parent: str  # where the taxonomy placed it when it was added up
    individuals: int
    named: int  # those identified as this very taxon and no deeper


class CladeAtTrap(SQLModel, table=True):
    __tablename__ = "clade_at_trap"
    __table_args__ = _DERIVED

    clade: str = _key()
    trap_id: int = _key()
    individuals: int


class CladeOnDay(SQLModel, table=True):
    __tablename__ = "clade_on_day"
    __table_args__ = _DERIVED

    clade: str = _key()
    day: date = _key()
    individuals: int


# What browsing needs of the core tables.
_captures, _individuals = (
    SQLModel.metadata.tables[str(table.__tablename__)].c for table in (CaptureRow, IndividualRow)
)
Index(
    "ix_capture_pictured",
    _captures.trap_id,
    _captures.time,
    **_partial("preview_sha256 IS NOT NULL"),
)
Index("ix_individual_first_seen", _individuals.first_seen)
Index("ix_individual_trap_taxon", _individuals.trap_id, _individuals.taxon, _individuals.first_seen)
Index(
    "ix_individual_in_view",
    _individuals.series_id,
    _individuals.first_capture,
    _individuals.last_capture,
    _individuals.present,
)

"""Models' answers and people's decisions. `settle` derives each individual's name from both."""

from datetime import date, datetime
from typing import Any

from sqlalchemy import JSON, Index, TextClause, text
from sqlmodel import Field, SQLModel

from trapline.server.tables import BIG_ID, IndividualRow
from trapline.shared.records import Box


def _indexed(name: str, condition: str, *keys: str) -> TextClause:
    """Spelt out, since SQLite uses a partial index only for a query with the same words."""
    where = text(condition)
    for key in keys:
        columns = [getattr(IndividualRow, column) for column in key.split()]
        label = f"ix_individual_{name}_{key.split()[0]}" if key != "id" else f"ix_individual_{name}"
        Index(label, *columns, sqlite_where=where, postgresql_where=where)
    return where


# New or changed since decisions were last laid on it. A duct's passages never change.
UNRESOLVED = _indexed("unresolved", "resolved_revision <> revision AND mode <> 'duct'", "id")
REVIEWED = _indexed(
    "reviewed",
    "(identified_how = 'person' OR reviewed_sex IS NOT NULL)",
    "id",
    "trap_id first_seen",
)
IS_DEBRIS = _indexed("debris", "given_name = 'debris'", "id", "trap_id first_seen")
# A new record has no score yet, so ingest writes to none of these indexes.
IN_DOUBT = _indexed(
    "doubt",
    "guess_score IS NOT NULL AND identified_how <> 'person' AND reviewed_sex IS NULL",
    *("guess_score id", "trap_id guess_score id", "taxon guess_score id"),
)


def _individual(**options: Any) -> Any:
    return Field(foreign_key="individual.id", ondelete="CASCADE", sa_type=BIG_ID, **options)


class Identification(SQLModel, table=True):
    """What an individual is called until someone reviews it: by a model, or by its import."""

    __tablename__ = "identification"

    individual_id: int = _individual(primary_key=True)
    noticed: datetime
    due: datetime | None = Field(default=None, index=True)  # when the models should look at it
    name: str = ""  # a taxon, "debris", or nothing yet
    score: float | None = None
    how: str = ""  # "model", or "person" for a name that was imported as a person's
    by: str = ""
    at: datetime | None = None
    best: str = ""  # the likeliest taxon, unless even that is most unlikely
    best_score: float = 0.0


class Embedding(SQLModel, table=True):
    __tablename__ = "embedding"

    individual_id: int = _individual(primary_key=True)
    encoder: str = Field(primary_key=True)  # with its recipe
    vector: bytes  # float16, little-endian


class Action(SQLModel, table=True):
    """One thing that a person did, to any number of individuals. Undoing it keeps the record."""

    __tablename__ = "review_action"

    id: int = Field(default=None, primary_key=True)
    kind: str  # "name", "sex", "merge" or "split"
    summary: str
    by: str
    at: datetime
    undone_by: str | None = None
    undone_at: datetime | None = None


class Decision(SQLModel, table=True):
    """An action's mark on one box of one capture. Whichever individual is there takes it."""

    __tablename__ = "decision"

    id: int = Field(default=None, primary_key=True, sa_type=BIG_ID)
    action_id: int = Field(foreign_key="review_action.id", index=True)
    value: str = ""  # a taxon, "debris" or a sex
    series_id: int = Field(foreign_key="series.id", ondelete="CASCADE")
    capture: int
    frame_sha256: str | None = None  # finds the capture again if another series takes it over
    left: int
    top: int
    width: int
    height: int
    # The individual that is there now, if any is. Never a piece, always its whole.
    holder_id: int | None = Field(
        default=None, foreign_key="individual.id", ondelete="SET NULL", index=True, sa_type=BIG_ID
    )

    @property
    def box(self) -> Box:
        return self.left, self.top, self.width, self.height


class Piece(SQLModel, table=True):
    """An individual that the server made, by cutting a track where a person split it."""

    __tablename__ = "track_piece"

    individual_id: int = _individual(primary_key=True)
    whole_id: int = _individual(index=True)
    from_capture: int  # 0 for the first piece


class HeadRow(SQLModel, table=True):
    """A classifier of this server's own, for the traps of one mode."""

    __tablename__ = "head"

    id: int = Field(default=None, primary_key=True)
    mode: str
    name: str
    by: str
    at: datetime
    sha256: str | None = None  # of the packed bundle, in the image store; None until it is fitted
    problem: str = ""  # why it could not be fitted
    in_use: bool = False
    last_day: date | None = None  # of what it was fitted on
    report: dict[str, Any] | None = Field(default=None, sa_type=JSON)


class ChecklistRow(SQLModel, table=True):
    __tablename__ = "checklist"

    id: int = Field(default=None, primary_key=True)
    name: str
    names: list[str] = Field(sa_type=JSON)  # accepted names and synonyms


class TrapStages(SQLModel, table=True):
    __tablename__ = "trap_stages"

    trap_id: int = Field(foreign_key="trap.id", ondelete="CASCADE", primary_key=True)
    checklist_id: int | None = Field(default=None, foreign_key="checklist.id")
    applied: str = ""  # stands for the models and checklist that its individuals were queued for


class Download(SQLModel, table=True):
    """An admin's request for an encoder's weights. It stays, as leave for other machines too."""

    __tablename__ = "encoder_download"

    encoder: str = Field(primary_key=True)
    percent: int = 0  # 100 only once they are whole
    problem: str = ""

"""Imported photos, and how far their counting has come."""

from datetime import datetime

from sqlalchemy import Index
from sqlmodel import Field, SQLModel

from trapline.server.tables import BIG_ID


class ImportedPhoto(SQLModel, table=True):
    __tablename__ = "imported_photo"
    __table_args__ = (Index(None, "series_id", "waiting"),)

    id: int = Field(default=None, primary_key=True, sa_type=BIG_ID)
    series_id: int = Field(foreign_key="series.id")
    name: str  # within its folder
    time: datetime
    frame_sha256: str = Field(index=True)
    preview_sha256: str
    stamp: str = ""  # by which an uploader knows that it need not send the file again
    waiting: bool = True  # it has no capture yet


class ImportedCrop(SQLModel, table=True):
    """Every crop that was cut from them, even if a better one followed, for undoing the import."""

    __tablename__ = "imported_crop"

    series_id: int = Field(foreign_key="series.id", primary_key=True)
    sha256: str = Field(primary_key=True)


class Counting(SQLModel, table=True):
    """How the server counts a series, what it has been asked to count, and its progress."""

    __tablename__ = "counting"

    series_id: int = Field(foreign_key="series.id", primary_key=True)
    trap_id: int = Field(foreign_key="trap.id")
    mode: str
    settings_json: str = "{}"  # `CountingSettings`, without the model
    model_sha256: str | None = None  # a packed bundle in the image store; None is the mode's own
    site_json: str = "{}"  # what was said of the site, which is applied with the results

    due: datetime | None = None  # None while nothing is asked
    version: int = 0  # raised by whatever changes the work
    # Captures to count again, by number. Waiting photos are counted in any case.
    first: int | None = None
    last: int | None = None

    done: int = 0  # frames
    total: int = 0
    digest: str = ""  # stands for the settings and the frames done
    checkpoint: bytes = b""

    problem: str = ""
    finished_at: datetime | None = None
    individuals_before: int = 0  # in the captures that were last counted
    individuals_after: int = 0


class Draft(SQLModel, table=True):
    """Records of an unfinished count. They reach the core tables together, at its end."""

    __tablename__ = "draft"

    series_id: int = Field(foreign_key="series.id", primary_key=True)
    done: int = Field(primary_key=True)
    packed: bytes

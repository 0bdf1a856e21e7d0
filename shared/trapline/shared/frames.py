"""What goes into the pipeline and what comes out."""

from dataclasses import dataclass, field
from datetime import datetime

from trapline.shared.records import Record, TimeSource
from trapline.shared.vision.picture import Picture


@dataclass(frozen=True)
class Frame:
    time: datetime  # with its zone
    picture: Picture | None  # None where the camera failed
    time_source: TimeSource = "file"
    name: str = ""
    test: bool = False
    dropped_before: int = 0  # frames that the capture loop lost since the last one


@dataclass(frozen=True)
class Step:
    """Records that are new or changed, and the JPEG crops that they name, by SHA-256."""

    records: list[Record] = field(default_factory=list)
    images: dict[str, bytes] = field(default_factory=dict)

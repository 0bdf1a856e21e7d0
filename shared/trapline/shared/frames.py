"""What goes into the pipeline and what comes out."""

from dataclasses import dataclass, field
from datetime import datetime

from trapline.shared.records import Record, TimeSource
from trapline.shared.vision.arrays import Integers
from trapline.shared.vision.detections import Detections
from trapline.shared.vision.picture import Picture


@dataclass(frozen=True)
class Given:
    """Another detector's boxes for a frame of `width` × `height`, in place of its pixels."""

    found: Detections
    width: int
    height: int
    upcoming: Detections | None = None  # the next frame's, if they are known


@dataclass(frozen=True)
class Frame:
    time: datetime  # with its zone
    picture: Picture | None  # None where the camera failed, or boxes are given
    time_source: TimeSource = "file"
    name: str = ""
    test: bool = False
    dropped_before: int = 0  # frames that the capture loop lost since the last one
    given: Given | None = None


@dataclass(frozen=True)
class Sightings:
    """The tracks seen in a frame, counted or not."""

    track_ids: Integers
    found: Detections
    merged: dict[int, int] = field(default_factory=dict)  # tracks that proved to be older ones


@dataclass(frozen=True)
class Step:
    """Records that are new or changed, and the JPEG crops that they name, by SHA-256."""

    records: list[Record] = field(default_factory=list)
    images: dict[str, bytes] = field(default_factory=dict)
    sightings: Sightings | None = None

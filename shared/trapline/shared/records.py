"""What the pipeline reports: captures, which are the effort, and individuals, which are the catch.

A record is known by its kind and `number`, never by its time, which can be repaired later. The
pipeline gives a record again whenever it changes; whoever stores it keeps the latest.
"""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

ModeName = Literal["sticky", "moth", "duct"]
Sex = Literal["female", "male", "unknown"]
Direction = Literal["forward", "backward"]
Unusable = Literal["dark", "overexposed", "fogged", "blurred", "blocked", "damaged", "failed"]
# "corrected" was re-dated from the monotonic clock; "estimated" lies between two trusted times.
TimeSource = Literal[
    "ntp", "server", "phone", "rtc", "untrusted", "corrected", "estimated", "file", "undated"
]

MAX_WAYPOINTS = 256
MAX_CROPS = 4

Count = Annotated[int, Meta(ge=0, lt=2**31)]
Pixels = Annotated[int, Meta(ge=0, le=2**16)]
Share = Annotated[float, Meta(ge=0, le=1)]
Instant = Annotated[datetime, Meta(tz=True)]
Sha256 = Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]
Text = Annotated[str, Meta(max_length=1024)]
# Left, top, width and height in the upright frame at its full size.
Box = tuple[Pixels, Pixels, Pixels, Pixels]


class Capture(Struct, frozen=True, kw_only=True, omit_defaults=True, tag="capture"):
    """One frame, usable or not. In the duct, one minute of frames."""

    number: Count
    mode: ModeName
    time: Instant
    time_source: TimeSource
    name: Text = ""  # the source's file name, if it had one
    width: Pixels = 0
    height: Pixels = 0
    unusable: Unusable | None = None
    test: bool = False  # taken on request, so it adds no effort
    in_view: Count = 0  # insects detected; in the duct, the most at once
    card: Count | None = None  # sticky: the number of the card's first capture
    covered: Share = 0.0  # how much of the card, screen or duct is insects or dirt
    frames: Count = 1  # usable frames that a duct's minute stands for
    dropped_frames: Count = 0
    jammed: bool = False
    frame_sha256: Sha256 | None = None  # the full frame, if the trap kept it
    preview_sha256: Sha256 | None = None  # a reduced copy for the dashboard


class Waypoint(Struct, frozen=True, array_like=True):
    """Where an individual is, from this capture until its next waypoint."""

    capture: Count
    box: Box


class Crop(Struct, frozen=True, array_like=True):
    """A JPEG of `box` with a margin round it."""

    capture: Count
    box: Box
    sha256: Sha256


class Individual(Struct, frozen=True, kw_only=True, omit_defaults=True, tag="individual"):
    """One insect, however many frames show it. In the duct, one passage."""

    number: Count
    mode: ModeName
    first_capture: Count
    first_seen: Instant
    # An insect that sits still is not reported again, so while `present` these are lower bounds.
    last_capture: Count
    last_seen: Instant
    present: bool = False
    already_there: bool = False  # in the first frame, so it adds nothing to rates
    card: Count | None = None
    score: Share = 1.0
    length_mm: Annotated[float, Meta(ge=0, le=10_000)] | None = None
    track: Annotated[tuple[Waypoint, ...], Meta(max_length=MAX_WAYPOINTS)] = ()
    crops: Annotated[tuple[Crop, ...], Meta(max_length=MAX_CROPS)] = ()  # best first
    outline: Annotated[
        tuple[Pixels, ...], Meta(max_length=256)
    ] = ()  # x, y, … in the best crop's frame
    direction: Direction | None = None
    sex: Sex | None = None
    # A tombstone: it no longer counts, having proved to be `merged_into` or no insect at all.
    withdrawn: bool = False
    merged_into: Count | None = None

    def box_at(self, capture: int) -> Box | None:
        """Where to mark this individual in a capture, if it was there."""
        if self.withdrawn or (capture > self.last_capture and not self.present):
            return None
        return next((w.box for w in reversed(self.track) if w.capture <= capture), None)


Record = Capture | Individual

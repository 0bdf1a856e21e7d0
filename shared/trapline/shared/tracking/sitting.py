"""What the card and the screen share: tracks of insects that mostly sit still."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from trapline.shared.tracking.links import Links, pairs_within
from trapline.shared.tracking.tracker import Tracks
from trapline.shared.vision import boxes
from trapline.shared.vision.arrays import Flags, Floats, Integers
from trapline.shared.vision.looks import LOOK_SIZE

COLUMNS = [
    ("look", "<f2", LOOK_SIZE),
    ("occupied", "<f4"),  # how much its last place still looks like it: 1 if unchanged
    ("occupied_s", "<f8"),  # when it was last detected or its place last looked unchanged
    ("score_sum", "<f4"),  # over the times that the detector looked afresh
    ("score_count", "<i4"),
    ("first_capture", "<i4"),
    ("last_capture", "<i4"),
    ("first_time", "<f8"),
    ("last_time", "<f8"),
    ("counted", "?"),
    ("present", "?"),
    ("reported_state", "u1"),
    ("reported_box", "<f4", 4),
    ("crop_quality", "<f4"),
    ("crop_s", "<f8"),
    ("crops_taken", "<i4"),
]
OCCUPIED = 0.7


@dataclass(frozen=True)
class Seen:
    """Detections, or younger tracks, to be linked to tracks."""

    boxes: Floats
    looks: Floats | None  # absent, as is `occupied`, without pixels
    sure: Flags
    now_s: float
    interval_s: float  # since the last usable frame
    frame_side_px: int


class Rules(Protocol):
    """A mode's matching cost, its tracks' lives and its counting rule."""

    has_cards: bool
    patience_s: float  # how long after a usable frame its insects are still expected
    crop_every_s: float
    arrival_share: float  # of the threshold, for what was seen to arrive

    def links(self, tracks: Tracks, seen: Seen) -> Links: ...

    def merges(self, tracks: Tracks, seen: Seen) -> tuple[Integers, Integers]:
        """Rows of older tracks, and of younger ones that are the same insects."""

    def counts(self, tracks: Tracks) -> Flags:
        """Which tracks are long enough to be individuals."""

    def over(self, tracks: Tracks, seen: Seen) -> Flags: ...


def stayed(tracks: Tracks, seen: Seen) -> Links:
    """Links to what lies in a track's own place, at costs from 0 to 0.6."""
    old = tracks["box"]
    lengths = boxes.lengths(old)
    i, j = pairs_within(boxes.centres(old), 0.6 * lengths, boxes.centres(seen.boxes))
    a, b = old[i], seen.boxes[j]
    overlap = boxes.iou(a, b)
    # A box flickers between the body alone and the body with its legs.
    nested = boxes.shared_areas(a, b) > 0.8 * np.minimum(boxes.areas(a), boxes.areas(b))
    same = overlap > np.where(nested, 0.15, 0.25)
    return Links(i[same], j[same], 0.6 * (1 - overlap[same]))


def unsettled(tracks: Tracks, seen: Seen, stays: Links) -> tuple[Integers, Integers]:
    """The tracks and the sure detections that have no firm partner in their own place."""
    firm = stays.costs < 0.3
    loose_tracks, loose_detections = np.ones(len(tracks), bool), seen.sure.copy()
    loose_tracks[stays.tracks[firm]] = False
    loose_detections[stays.detections[firm]] = False
    return np.flatnonzero(loose_tracks), np.flatnonzero(loose_detections)

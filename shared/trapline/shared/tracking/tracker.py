"""The one tracker. A mode supplies the links' costs, and says when a track has ended."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from msgspec import Struct

from trapline.shared.tracking.links import Links
from trapline.shared.vision.arrays import Flags, Integers
from trapline.shared.vision.detections import Detections

Tracks = np.ndarray[Any, Any]  # a row for each track, with these columns and the mode's own
_COLUMNS: list[tuple[Any, ...]] = [
    ("id", "<i8"),
    ("box", "<f4", 4),
    ("score", "<f4"),
    ("first_s", "<f8"),
    ("last_s", "<f8"),
    ("hits", "<i4"),
    ("seen", "<u8"),  # bit n is set if it was detected n frames ago
]


class Tracker(Struct):
    tracks: Tracks
    next_id: int

    @classmethod
    def empty(cls, first_id: int = 1, columns: Sequence[tuple[Any, ...]] = ()) -> Self:
        """`columns` are further fields of each track, as numpy spells them; they start at zero."""
        return cls(np.zeros(0, [*_COLUMNS, *columns]), first_id)

    def update(
        self, found: Detections, now_s: float, links: Links, may_start: Flags | None = None
    ) -> Integers:
        """Take in a frame. Gives each detection's row in `tracks`, or −1 if it joined none."""
        rows = np.full(len(found), -1)
        continued, by = links.best()
        rows[by] = continued
        starting = rows < 0 if may_start is None else (rows < 0) & may_start
        if count := int(starting.sum()):
            new: Tracks = np.zeros(count, self.tracks.dtype)
            new["id"], new["first_s"] = self.next_id + np.arange(count), now_s
            rows[starting] = len(self.tracks) + np.arange(count)
            self.tracks = np.concatenate([self.tracks, new], dtype=self.tracks.dtype)
            self.next_id += count
        tracks, joined = self.tracks, rows >= 0
        seen = rows[joined]
        tracks["seen"] <<= np.uint64(1)
        tracks["seen"][seen] |= np.uint64(1)
        tracks["hits"][seen] += 1
        tracks["last_s"][seen] = now_s
        tracks["box"][seen], tracks["score"][seen] = found.boxes[joined], found.scores[joined]
        return rows

    def end(self, over: Flags) -> Tracks:
        """Remove these tracks and give them. The others' rows move up."""
        ended: Tracks = self.tracks[over]
        if len(ended):
            self.tracks = self.tracks[~over]
        return ended


def seen_lately(tracks: Tracks, frames: int = 1) -> Flags:
    lately: Flags = tracks["seen"] & np.uint64(2**frames - 1) != 0
    return lately

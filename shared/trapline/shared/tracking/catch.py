"""The tracks on one card or screen, carried from one usable frame to the next."""

from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from trapline.shared.frames import Sightings
from trapline.shared.records import Individual
from trapline.shared.tracking.arrivals import LastChanges
from trapline.shared.tracking.sitting import COLUMNS, OCCUPIED, Rules, Seen
from trapline.shared.tracking.tracker import Tracker, Tracks, seen_lately
from trapline.shared.vision import looks
from trapline.shared.vision.arrays import Floats, Integers
from trapline.shared.vision.watcher import WEAK_SHARE, Sight

MAX_TRACKS = 20_000
_DECIDING_LOOKS = 6  # after these, an insect may fade or be covered without losing its place
_SCORE_SLACK = 0.03  # keeps a borderline track from being counted and withdrawn by turns


@dataclass(frozen=True)
class Moment:
    capture: int
    time: float  # POSIX seconds, which may be repaired later
    now_s: float  # on a clock that only runs forward, and stands still while frames are unusable
    interval_s: float
    frame_side_px: int


class Catch(Struct):
    tracker: Tracker
    first_capture: int
    changes: LastChanges
    reported: dict[int, Individual]  # the latest record of each live track that has had one
    crop_qualities: dict[int, list[float]]

    @classmethod
    def starting(cls, capture: int, first_id: int) -> "Catch":
        return cls(Tracker.empty(first_id, COLUMNS), capture, LastChanges.none(), {}, {})

    def marks(self) -> Tracks:
        """The counted insects that should be in view."""
        tracks = self.tracker.tracks
        marks: Tracks = tracks[tracks["counted"] & tracks["present"]]
        return marks

    def look_back(self, sight: Sight) -> None:
        """Sticky Pi's delayed self-similarity: is each track's old place still occupied by it?"""
        tracks = self.tracker.tracks
        now = sight.looks_at(tracks["box"])
        if now is not None:
            tracks["occupied"] = looks.occupancy(now, tracks["look"])

    def advance(
        self, rules: Rules, sight: Sight, moment: Moment, threshold: float
    ) -> tuple[Sightings, Tracks]:
        """Link a frame's detections to the tracks. Gives what was seen, and what ended."""
        found, tracker = sight.found, self.tracker
        sure = found.scores >= threshold * rules.arrival_share
        seen = Seen(
            found.boxes, sight.looks, sure, moment.now_s, moment.interval_s, moment.frame_side_px
        )
        known = len(tracker.tracks)
        rows = tracker.update(found, moment.now_s, rules.links(tracker.tracks, seen), sure)
        tracks, joined = tracker.tracks, rows >= 0
        self.changes.note(sight, moment.capture, moment.time)
        for track in tracks[known:]:
            arrival = self.changes.arrival(sight, track["box"])
            track["first_capture"], track["first_time"] = arrival or (moment.capture, moment.time)
        if sight.looks is not None:
            # A carried box says only that nothing seemed to change, so the look stays as it was.
            tracks["look"][rows[joined & sight.fresh]] = sight.looks[joined & sight.fresh]
        here = seen_lately(tracks)
        still_there = here | (tracks["occupied"] > OCCUPIED)
        tracks["occupied_s"][still_there] = moment.now_s
        tracks["last_capture"][still_there], tracks["last_time"][still_there] = (
            moment.capture,
            moment.time,
        )
        tracks["present"] = still_there | (tracks["present"] & seen_lately(tracks, 2))
        fresh = joined & sight.fresh
        missed = np.flatnonzero(still_there & ~here & sight.full_pass)
        _weigh(tracks, rows[fresh], found.scores[fresh])
        _weigh(tracks, missed, np.full(len(missed), threshold * WEAK_SHARE))

        ids = tracks["id"][rows[joined]]
        older, younger = rules.merges(tracks, seen)
        merged = dict(
            zip(tracks["id"][younger].tolist(), tracks["id"][older].tolist(), strict=True)
        )
        _absorb(tracks, older, younger)
        mean_scores = tracks["score_sum"] / np.maximum(tracks["score_count"], 1)
        arrived = tracks["first_capture"] > self.first_capture
        least = threshold * np.where(arrived, rules.arrival_share, 1)
        insect = mean_scores >= least - _SCORE_SLACK * tracks["counted"]
        tracks["counted"] = insect & rules.counts(tracks)
        over = rules.over(tracks, seen)
        tracks["counted"][younger], over[younger] = False, True
        if len(tracks) > MAX_TRACKS:
            over[np.argsort(-tracks["occupied_s"], kind="stable")[MAX_TRACKS:]] = True
        return Sightings(ids, found[joined], merged), tracker.end(over)


def _weigh(tracks: Tracks, rows: Integers, scores: Floats) -> None:
    undecided = (tracks["score_count"][rows] < _DECIDING_LOOKS) | ~tracks["counted"][rows]
    tracks["score_sum"][rows[undecided]] += scores[undecided]
    tracks["score_count"][rows[undecided]] += 1


def _absorb(tracks: Tracks, older: Integers, younger: Integers) -> None:
    """The older track goes on from where the younger one is."""
    if not len(older):
        return
    for column in ("hits", "seen", "score_sum", "score_count"):
        tracks[column][older] += tracks[column][younger]
    for column in (
        "box",
        "score",
        "look",
        "last_s",
        "occupied_s",
        "last_capture",
        "last_time",
        "present",
    ):
        tracks[column][older] = tracks[column][younger]

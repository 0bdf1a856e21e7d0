"""The moth screen: insects rest, walk, hop across the screen and leave."""

import numpy as np

from trapline.shared.tracking.links import Links
from trapline.shared.tracking.sitting import OCCUPIED, Seen, stayed, unsettled
from trapline.shared.tracking.tracker import Tracks
from trapline.shared.vision import boxes, looks
from trapline.shared.vision.arrays import Flags, Floats, Integers

MAX_GAP_S = 60  # or _MAX_GAP_INTERVALS, if frames are further apart
_MAX_GAP_INTERVALS = 3.5
_BRIEF_S = 10
_BREAK_S = 3600  # across a longer pause, only an insect that has not stirred is the same one
# Two sightings of one moth differ by about this much.
_SIZE_SPREAD, _SHADE_SPREAD, _HUE_SPREAD, _SHAPE_SPREAD = 0.2, 0.13, 0.045, 0.3


class MothRules:
    has_cards = False
    patience_s: float = _BREAK_S
    crop_every_s: float = 30
    arrival_share: float = 1

    def links(self, tracks: Tracks, seen: Seen) -> Links:
        """AMI's cost: overlap, size ratio, distance and appearance."""
        stays = stayed(tracks, seen)
        if seen.interval_s > _BREAK_S:
            stirred = (
                tracks["occupied"][stays.tracks] < OCCUPIED if seen.looks is not None else False
            )
            return Links(stays.tracks, stays.detections, np.where(stirred, np.inf, stays.costs))
        # Only a gross change of looks tells against a moth in the very same place.
        unlike = _unlikeness(tracks, seen, stays.tracks, stays.detections)
        stays.costs[:] += 0.1 * np.maximum(unlike - 1.5, 0)
        old, new = unsettled(tracks, seen, stays)
        i, j = np.repeat(old, len(new)), np.tile(new, len(old))
        a, b = tracks["box"][i], seen.boxes[j]
        gap_s = seen.now_s - tracks["occupied_s"][i]
        # A walk covers about a body length a second, and wanders, so its reach grows as the root.
        reach = np.minimum(boxes.lengths(a) * np.sqrt(1 + gap_s), 0.2 * seen.frame_side_px)
        distance = np.hypot(*(boxes.centres(a) - boxes.centres(b)).T)
        cost = 0.35 + 0.2 * np.log1p(2 * distance / reach) + 0.16 * _unlikeness(tracks, seen, i, j)
        cost += 0.1 * np.log(np.maximum(gap_s, 1e-3) / max(seen.interval_s, 1e-3)).clip(0, 2)
        # The longer the gap, the likelier that one moth left and another came.
        cost += 0.06 * np.log(np.maximum(gap_s / _BRIEF_S, 1))
        if seen.looks is None:
            cost += 0.15
        else:
            cost += 0.5 * ((tracks["occupied"][i] > 0.9) & (distance > boxes.lengths(a)))
        return Links.joined([stays, Links(i, j, cost)])

    def merges(self, tracks: Tracks, seen: Seen) -> tuple[Integers, Integers]:
        return np.zeros(0, int), np.zeros(0, int)

    def counts(self, tracks: Tracks) -> Flags:
        """Between frames minutes apart, most visits show in only one."""
        return np.ones(len(tracks), bool)

    def over(self, tracks: Tracks, seen: Seen) -> Flags:
        life_s = max(MAX_GAP_S, min(_MAX_GAP_INTERVALS * seen.interval_s, _BREAK_S))
        # A burst of quick frames must not end what the slow ones round it would keep.
        missed = tracks["seen"] & np.uint64(0b111) == 0
        unseen_s = seen.now_s - tracks["occupied_s"]
        over: Flags = (unseen_s > life_s) & (missed | (unseen_s > _BREAK_S))
        return over


def _unlikeness(tracks: Tracks, seen: Seen, i: Integers, j: Integers) -> Floats:
    """How far apart size and looks are, in spreads."""
    old, new = np.hypot(*boxes.sides(tracks["box"]).T), np.hypot(*boxes.sides(seen.boxes).T)
    squares = (np.log((old[i] + 1) / (new[j] + 1)) / _SIZE_SPREAD) ** 2
    if seen.looks is not None and len(i):
        difference = looks.signature(tracks["look"])[i] - looks.signature(seen.looks)[j]
        shade = difference[:, -3:].mean(1)
        squares += (shade / _SHADE_SPREAD) ** 2
        squares += ((difference[:, -3:] - shade[:, None]) ** 2).sum(1) / _HUE_SPREAD**2
        squares += (difference[:, :-4] ** 2).sum(1) / _SHAPE_SPREAD**2
    unlikeness: Floats = np.sqrt(squares)
    return unlikeness

"""The sticky card: insects stay, though some crawl, decay, are covered or escape."""

import numpy as np

from trapline.shared.tracking import matcher
from trapline.shared.tracking.links import Links, pairs_within
from trapline.shared.tracking.matcher import Matcher
from trapline.shared.tracking.sitting import Seen, stayed, unsettled
from trapline.shared.tracking.tracker import Tracks, seen_lately
from trapline.shared.vision import boxes
from trapline.shared.vision.arrays import Flags, Floats, Integers

MAX_GAP_S = 12 * 3600
MIN_HITS = 4
CARD_FULL_SHARE = 0.2  # of the card under insects' boxes; beyond it they start to hide each other
_GRACE_FRAMES = 4  # a short track counts until it has been missed this often in a row
_YOUNG_HITS = (3, 40)
_SURE_OF_A_MOVE, _STRUGGLING_HITS = 0.95, 12


class StickyRules:
    has_cards = True
    patience_s: float = MAX_GAP_S
    crop_every_s: float = 3 * 3600
    arrival_share: float = 0.85  # it cannot be print, or the dirt that came with the card

    def __init__(self, learned: Matcher | None = None) -> None:
        self._matcher = learned or Matcher.bundled()

    def links(self, tracks: Tracks, seen: Seen) -> Links:
        """Adjacent frames and gaps alike: in its own place, or moved within the last 12 hours."""
        stays = stayed(tracks, seen)
        # One that was covered for days is known by its looks; another may have landed there.
        long_gone = _unseen_s(tracks, seen)[stays.tracks] > MAX_GAP_S
        if seen.looks is not None:
            stays.costs[long_gone & (tracks["occupied"][stays.tracks] < 0.6)] = np.inf
        old, new = unsettled(tracks, seen, stays)
        old = old[_unseen_s(tracks, seen)[old] <= MAX_GAP_S]
        looks = None if seen.looks is None else seen.looks[new]
        i, j, chance = self._moves(
            tracks[old], seen.boxes[new], looks, np.full(len(new), seen.now_s)
        )
        if seen.looks is None:
            # It may only have been overlooked. Unless it is new and still struggling, time will
            # tell, and the two tracks are merged then.
            chance *= (chance > _SURE_OF_A_MOVE) & (tracks["hits"][old[i]] < _STRUGGLING_HITS)
        return Links.joined([stays, Links(old[i], new[j], 1.5 - np.minimum(chance, 0.9))])

    def merges(self, tracks: Tracks, seen: Seen) -> tuple[Integers, Integers]:
        """Tracks that never share a frame: one follows the other, or they are interleaved."""
        here, hits = seen_lately(tracks), tracks["hits"]
        young = np.flatnonzero(here & (hits >= _YOUNG_HITS[0]) & (hits <= _YOUNG_HITS[1]))
        old = np.flatnonzero(~here & (_unseen_s(tracks, seen) <= MAX_GAP_S))
        a, b = tracks[old], tracks[young]
        i, j, chance = self._moves(
            a, b["box"], None if seen.looks is None else b["look"], b["first_s"]
        )
        apart = (a["seen"][i] & b["seen"][j] == 0) & (a["first_s"][i] < b["first_s"][j])
        interleaved = a["last_s"][i] > b["first_s"][j]
        cost = np.where(apart, np.where(interleaved, 1.25, 1.5) - chance, np.inf)
        return Links(old[i], young[j], cost).best()

    def counts(self, tracks: Tracks) -> Flags:
        counts: Flags = (tracks["hits"] >= MIN_HITS) | seen_lately(tracks, _GRACE_FRAMES)
        return counts

    def over(self, tracks: Tracks, seen: Seen) -> Flags:
        """A counted insect's track lasts as long as its card."""
        over: Flags = ~tracks["counted"] & (seen.now_s - tracks["occupied_s"] > MAX_GAP_S)
        return over

    def _moves(
        self, tracks: Tracks, corners: Floats, looks: Floats | None, times_s: Floats
    ) -> tuple[Integers, Integers, Floats]:
        reach = matcher.REACH_LENGTHS * boxes.lengths(tracks["box"])
        i, j = pairs_within(boxes.centres(tracks["box"]), reach, boxes.centres(corners))
        if not len(i):
            return i, j, np.zeros(0)
        gap_s = np.maximum(times_s[j] - tracks["last_s"][i], 0)
        geometry = matcher.geometry_of(tracks["box"][i], corners[j], gap_s)
        appearance = None if looks is None else matcher.appearance_of(tracks["look"][i], looks[j])
        return i, j, self._matcher.chance(geometry, appearance, tracks["occupied"][i])


def _unseen_s(tracks: Tracks, seen: Seen) -> Floats:
    """Up to the last usable frame: hours with the power off say nothing about an insect."""
    unseen_s: Floats = seen.now_s - seen.interval_s - tracks["occupied_s"]
    return unseen_s

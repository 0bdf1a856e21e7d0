"""The shared tracker, with the duct's matching cost and the life of its tracks."""

from typing import Self

import numpy as np
from msgspec import Struct

from trapline.shared.errors import UserError
from trapline.shared.modes.duct.motion import Motion, Mover
from trapline.shared.modes.duct.traffic import Traffic
from trapline.shared.tracking.links import COST_LIMIT, Links
from trapline.shared.tracking.tracker import Tracker
from trapline.shared.vision.detections import Detections

_LIFE_S = 1.5  # of a track that is not seen
MAX_BOXES = 500  # in a frame: every pair of them is weighed
_MOST_FORESEEN = 150
_NO_LINKS = Links.of_matrix(np.zeros((0, 0)))


class Follower(Struct):
    tracker: Tracker
    motion: Motion
    movers: list[Mover] = []  # one for each of the tracker's rows

    @classmethod
    def empty(cls, width: float, height: float, first_id: int = 1) -> Self:
        return cls(Tracker.empty(first_id), Motion(Traffic(width, height)))

    def follow(
        self, found: Detections, now_s: float, upcoming: Detections | None = None
    ) -> list[int]:
        """The track of each box. The next frame's boxes, if known, settle close calls."""
        motion, movers = self.motion, self.movers
        if not movers and not len(found):
            return []
        if len(found) > MAX_BOXES:
            raise UserError(f"a frame has {len(found):,} boxes; the duct mode follows {MAX_BOXES}")
        links = _NO_LINKS
        if movers and len(found):
            if upcoming is not None and len(upcoming) and len(found) <= _MOST_FORESEEN:
                costs = motion.foreseen_costs(movers, found.boxes, now_s, upcoming.boxes)
            else:
                costs = motion.costs(movers, found.boxes, now_s)
            links = Links.of_matrix(costs + COST_LIMIT)
        rows = self.tracker.update(found, now_s, links)
        ids: list[int] = self.tracker.tracks["id"][rows].tolist()

        for row in sorted(set(range(len(movers))).difference(rows.tolist())):
            motion.not_found(movers[row], now_s)
        for row, box in zip(rows.tolist(), found.boxes.tolist(), strict=True):
            if row < len(movers):
                movers[row] = motion.moved(movers[row], box, now_s)
            else:
                movers.append(Mover.first_seen(box, now_s))
                motion.traffic.count_arrival(movers[-1].at)
        motion.traffic.count_frame()

        over = [now_s - mover.seen_s > max(_LIFE_S, 2 * motion.interval_s) for mover in movers]
        if any(over):
            self.tracker.end(np.array(over))
            self.movers = [mover for mover, gone in zip(movers, over, strict=True) if not gone]
        return ids

"""The counting rule: a passage comes in at one end of the duct and goes out by the other.

A track breaks when one cricket climbs over another, or the light fails. But a cricket can only
come and go by the ends, so one that is lost midway is kept, and the next track to begin midway is
taken to be it.
"""

from collections.abc import Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from trapline.shared.modes.duct.body import Body
from trapline.shared.modes.duct.walker import End, Walker
from trapline.shared.records import Direction
from trapline.shared.settings.duct import Heading

# Places run from −1 at the near end to 1 at the far one. The ends are generous, because the
# boxes that a duct joins often cover the sides of the frame.
_MIDDLE = 0.2  # a cricket first seen within this has come from neither end
_END = 0.42
_MIDWAY = 0.6
_LEAVING = 0.7
_THROUGH = 0.82  # it has arrived, even if it then turns round in view
_WAIT_AT_END_S = 1.5
_WAIT_MIDWAY_S = 600.0
_MOST_LOST = 64
_NEAR_BODIES = 1.3


class Passage(Struct):
    walker: Walker

    @property
    def direction(self) -> Direction:
        return "forward" if self.walker.origin < 0 else "backward"


class Ledger(Struct):
    width: float
    height: float
    forward: Heading
    walkers: list[Walker] = []
    reach: tuple[float, float] = (0.0, 0.0)  # the furthest places at which a body has been seen

    def update(self, bodies: Mapping[int, Body], time_s: float, capture: int) -> list[Passage]:
        """Take one frame's bodies, by track, and give the passages that it completes."""
        if not bodies and not self.walkers:
            return []
        passages = self._expire(time_s)
        places = [*self.reach, *(self.place(body.centre) for body in bodies.values())]
        self.reach = min(places), max(places)
        in_sight = {walker.track for walker in self.walkers} & bodies.keys()
        for walker in self.walkers:
            if walker.track in in_sight:
                passages += self._follow(walker, bodies[walker.track], time_s, capture)
            else:
                self._miss(walker, bodies, in_sight, time_s)
        for track in sorted(bodies.keys() - in_sight):
            if found := self._lost_one(bodies[track], time_s):
                found.track = track
                passages += self._follow(found, bodies[track], time_s, capture)
            else:
                self.walkers.append(self._newcomer(track, bodies[track], time_s, capture))
        return passages

    def finish(self) -> list[Passage]:
        """The frames have run out. A cricket still in view counts if it was on its way out."""
        walkers, self.walkers = self.walkers, []
        gone = (w for w in walkers if w.lost or abs(self.place(w.heading_for)) > _LEAVING)
        return [passage for walker in gone for passage in self._closed(walker)]

    def forget(self, walker: Walker) -> None:
        self.walkers = [other for other in self.walkers if other is not walker]

    def shows(self, point: complex) -> bool:
        """Whether a point is in the frame, and not under the box at either end of the duct."""
        inside = 0 <= point.real < self.width and 0 <= point.imag < self.height
        return inside and self.reach[0] <= self.place(point) <= self.reach[1]

    def place(self, point: complex) -> float:
        upright = self.forward in ("up", "down")
        place = 2 * (point.imag / self.height if upright else point.real / self.width) - 1
        return place if self.forward in ("right", "down") else -place

    def _follow(self, walker: Walker, body: Body, time_s: float, capture: int) -> Iterator[Passage]:
        if walker.sightings == 1 and not walker.origin:
            # A dash is first seen well inside, but its first step shows where it came from.
            walker.origin = _end(self.place(2 * walker.centre - body.centre), _MIDWAY)
        walker.see(body, time_s, capture)
        place = self.place(body.centre)
        if not walker.origin:
            walker.origin = _end(place, _THROUGH)
        elif -walker.origin * place > _THROUGH:
            walker.through = True
        elif walker.through and walker.origin * place > 0:
            yield Passage(replace(walker))
            walker.origin, walker.through = _end(-walker.origin, 0), False
            walker.first_s, walker.first_capture = time_s, capture

    def _miss(
        self, walker: Walker, bodies: Mapping[int, Body], in_sight: set[int], time_s: float
    ) -> None:
        if not walker.lost and walker.sightings_alone >= 2 and not self._was_leaving(walker):
            expected = walker.centre + walker.step / 2
            gaps = {t: abs(bodies[t].centre - expected) / bodies[t].length for t in in_sight}
            if gaps and min(gaps.values()) < 0.75:
                walker.carrier = min(gaps, key=gaps.__getitem__)
        walker.lost = True
        if walker.carrier is not None and walker.carrier in bodies:
            walker.body, walker.step, walker.seen_s = bodies[walker.carrier], 0j, time_s - 1e-3

    def _was_leaving(self, walker: Walker) -> bool:
        place, next_place = self.place(walker.centre), self.place(walker.heading_for)
        return abs(next_place) > _LEAVING and abs(next_place) >= abs(place) - 0.01

    def _lost_one(self, body: Body, time_s: float) -> Walker | None:
        def distance(walker: Walker) -> float:
            lately = time_s - walker.seen_s < 0.5
            return abs((walker.heading_for if lately else walker.centre) - body.centre)

        midway = abs(self.place(body.centre)) < _MIDWAY
        candidates = [
            walker
            for walker in self.walkers
            if walker.lost
            and abs(self.place(walker.heading_for)) < 1
            and (
                distance(walker) < _NEAR_BODIES * max(walker.length, body.length)
                or (midway and not self._was_leaving(walker))
            )
        ]
        return min(candidates, key=distance, default=None)

    def _newcomer(self, track: int, body: Body, time_s: float, capture: int) -> Walker:
        place = self.place(body.centre)
        origin = _end(place, _MIDDLE)
        # Two that came in as one blob part midway: the second came from where the first did.
        gaps = [
            (abs(w.centre - body.centre) / w.length, w.origin) for w in self.walkers if not w.lost
        ]
        if gaps and min(gaps)[0] < 1.1 and abs(place) < _MIDWAY:
            origin = min(gaps)[1]
        return Walker(
            track, origin, body, body.centre, body.length, time_s, capture, time_s, capture
        )

    def _expire(self, time_s: float) -> list[Passage]:
        lost = sorted((w for w in self.walkers if w.lost), key=lambda walker: -walker.seen_s)
        passages = []
        for rank, walker in enumerate(lost):
            midway = abs(self.place(walker.heading_for)) < _MIDWAY and walker.sightings_alone >= 2
            patience_s = _WAIT_MIDWAY_S if midway else _WAIT_AT_END_S
            if time_s - walker.seen_s > patience_s or rank >= _MOST_LOST:
                self.forget(walker)
                passages += self._closed(walker)
        return passages

    def _closed(self, walker: Walker) -> list[Passage]:
        left_by = _end(self.place(walker.heading_for), _END)
        return [Passage(walker)] if walker.origin and left_by == -walker.origin else []


def _end(place: float, beyond: float) -> End:
    return 1 if place > beyond else -1 if place < -beyond else 0

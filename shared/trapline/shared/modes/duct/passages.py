"""The counting rule: a passage comes in at one end of the duct and goes out by the other.

A track breaks when one cricket climbs over another, or the light fails. But a cricket can only
come and go by the ends, so one that is lost midway is kept, and the next track to begin midway is
taken to be it.
"""

from collections.abc import Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from trapline.shared.modes.duct.body import Body
from trapline.shared.modes.duct.course import Course
from trapline.shared.modes.duct.walker import STEP_S, End, Walker

# Places run from −1 at the near end to 1 at the far one. The ends are generous, because a dash
# is seen only here and there.
_MIDDLE = 0.2  # a cricket first seen within this has come from neither end
_END = 0.45
_MIDWAY = 0.62
_LEAVING = 0.74
_THROUGH = 0.87  # it has arrived, even if it then turns round in view
_WAIT_AT_END_S = 1.5
_WAIT_MIDWAY_S = 600.0
_MOST_LOST = 64
_NO_TRACK = -1
_LEAST_SEEN, _AMPLE_CREDIT = 0.7, 8.0  # of one that never comes out from under another
_NEAR_BODIES = 1.3
_LONGEST_LEAP_BODIES = 6


class Ledger(Struct):
    course: Course
    walkers: list[Walker] = []
    by_motion: bool = False  # a cricket in view at start-up shows only once it has left its place

    def update(self, bodies: Mapping[int, Body], time_s: float, capture: int) -> list[Walker]:
        """Take one frame's bodies, by track, and give the crickets that have passed."""
        passed = self._expire(time_s)
        riding = [(w, self._on_track(w.carrier)) for w in self.walkers if w.carrier is not None]
        for walker in self.walkers:
            if walker.track in bodies and self._is_another(walker, bodies[walker.track]):
                walker.track = _NO_TRACK
        in_sight = {walker.track for walker in self.walkers} & bodies.keys()
        missed = [walker for walker in self.walkers if walker.track not in in_sight]
        for walker in self.walkers:
            if walker.track in in_sight:
                passed += self._follow(walker, bodies[walker.track], time_s, capture)
        for walker in missed:
            self._miss(walker, bodies, in_sight, time_s)
        for track in sorted(bodies.keys() - in_sight):
            if found := self._lost_one(bodies[track], time_s):
                self._retrack(found, track)
                passed += self._follow(found, bodies[track], time_s, capture)
                if found.sightings > 2 and abs(found.step) > found.length:
                    found.step = 0j  # it was not seen to cover that ground
            else:
                self.walkers.append(self._newcomer(track, bodies[track], time_s, capture))
        for rider, carrier in riding:
            if carrier and not (rider.lost or carrier.lost):
                rider.part_from(carrier)
        if missed:
            for walker in [w for w in self.walkers if w.sightings > 1 and not w.lost]:
                self._claim(walker)
        self.course.passages += len(passed)
        return passed

    def finish(self) -> list[Walker]:
        """The frames have run out. A cricket still in view counts if it was on its way out."""
        walkers, self.walkers = self.walkers, []
        return [w for w in walkers if (w.lost or self._was_leaving(w)) and self._has_passed(w)]

    def forget(self, walker: Walker) -> None:
        self.walkers = [other for other in self.walkers if other is not walker]

    def forget_limbs(self, usual: Body) -> None:
        """Until a cricket has been measured, a waving leg passes for one."""
        self.walkers = [
            w for w in self.walkers if (w.usual_length if w.lost else w.length) > usual.length / 2
        ]

    def _on_track(self, track: int | None) -> Walker | None:
        return next((walker for walker in self.walkers if walker.track == track), None)

    def _mend_origin(self, walker: Walker, body: Body, time_s: float) -> None:
        """A newcomer's first steps say more of where it came from than its first place does."""
        place, step = self.course.place, body.centre - walker.centre
        if walker.sightings == 1 and not walker.entered and time_s - walker.seen_s < 1.5 * STEP_S:
            # A dash is first seen well inside.
            came_from = _end(place(walker.centre - step), _LEAVING)
            if came_from and abs(step) > walker.length / 2 and self.course.is_along(step):
                walker.origin, walker.entered = came_from, True
        elif walker.sightings == 2 and (end := _end(place(walker.centre), _LEAVING)):
            if end * place(body.centre) < end * place(walker.centre):  # a false box came before it
                walker.origin, walker.entered, walker.through = end, True, False
        elif self.by_motion and not (self.course.passages or walker.entered):
            walked = body.centre - walker.start
            if abs(walked) > walker.length / 2 and not (walker.origin and walker.travelled):
                walker.origin = _end(place(walker.start - walked / abs(walked) * walker.length), 0)

    def _follow(self, walker: Walker, body: Body, time_s: float, capture: int) -> Iterator[Walker]:
        course = self.course
        self._mend_origin(walker, body, time_s)
        walker.see(body, time_s, capture)
        if walker.travelled:
            course.note(body.centre)
        place = course.place(body.centre)
        if not walker.origin:
            walker.origin = _end(place, _THROUGH)
        elif -walker.origin * place > _THROUGH or course.touched_end(body) == -walker.origin:
            walker.through = True
        elif walker.through and walker.origin * place > 0:
            yield replace(walker)
            walker.origin, walker.through = _end(-walker.origin, 0), False
            walker.first_s, walker.first_capture = time_s, capture

    def _miss(
        self, walker: Walker, bodies: Mapping[int, Body], in_sight: set[int], time_s: float
    ) -> None:
        if not walker.lost and walker.before_surprise:
            body, step = walker.before_surprise
            onward = (walker.step * step.conjugate()).real >= 0
            if not (onward and self.course.is_along(walker.step)):  # then it was no dash
                walker.body, walker.step = body, step
        if not walker.lost and walker.sightings == 1:
            self._join_dash(walker)
        elif not walker.lost and walker.is_certain and not self._was_leaving(walker):
            if double := self._double_of(walker, time_s):
                self._succeed(walker, double)
                return
            expected = walker.centre + walker.step / 2
            gaps = {t: abs(bodies[t].centre - expected) / bodies[t].length for t in in_sight}
            if gaps and min(gaps.values()) < 0.75:
                walker.carrier, walker.vanished_at = min(gaps, key=gaps.__getitem__), walker.centre
        walker.lost = True
        if walker.carrier in bodies and (carrier := self._on_track(walker.carrier)):
            carrier.body = carrier.body.in_company()
            walker.see_under(carrier.body, time_s)

    def _retrack(self, walker: Walker, track: int) -> None:
        for carried in self.walkers:
            if carried.carrier == walker.track:
                carried.carrier = track
        walker.track = track

    def _is_another(self, walker: Walker, body: Body) -> bool:
        """A leap out of the blue may be to another cricket, or to nothing: it must prove itself."""
        if abs(body.centre - walker.centre) < walker.length:
            return False
        if walker.sightings < 3:
            awaited = (w for w in self.walkers if w.lost and w.is_certain)
            return any(abs(body.centre - w.heading_for) < w.length / 2 for w in awaited)
        was, now = self.course.place(walker.centre), self.course.place(body.centre)
        if self._was_leaving(walker):
            return (now - was) * self.course.place(walker.heading_for) < 0
        return abs(body.centre - walker.heading_for) > _NEAR_BODIES * walker.length

    def _claim(self, stranger: Walker) -> bool:
        """Take one that came from nowhere for the nearest that went nowhere, if there is one."""

        def may_be(walker: Walker) -> bool:
            if 0 < stranger.first_s - walker.seen_s < 1.5 * STEP_S:  # it leapt
                return stranger.origin != walker.origin or not stranger.entered
            if stranger.entered or stranger.sightings == 1:
                return False
            if walker.carrier is not None:
                return stranger.sightings == 2
            return walker.seen_s < max(stranger.first_s, stranger.seen_s - _WAIT_AT_END_S / 2)

        lost = (w for w in self.walkers if w.lost and w.is_certain and w is not stranger)
        orphans = [walker for walker in lost if not self._was_leaving(walker) and may_be(walker)]
        if orphans:
            self._succeed(min(orphans, key=lambda w: abs(w.centre - stranger.start)), stranger)
        return bool(orphans)

    def _succeed(self, walker: Walker, double: Walker) -> None:
        self.forget(double)
        self._retrack(walker, double.track)
        walker.body, walker.step, walker.seen_s = double.body, double.step, double.seen_s
        walker.lost, walker.carrier = double.lost, None

    def _double_of(self, walker: Walker, time_s: float) -> Walker | None:
        """A track that has just begun midway, beside one that now ends, is the same cricket."""
        young = (
            other
            for other in self.walkers
            if other.seen_s == time_s and not other.lost and not other.entered
            if time_s - other.first_s < _WAIT_AT_END_S and not other.is_certain
            if abs(other.centre - walker.heading_for) < _NEAR_BODIES * walker.length
        )
        return min(young, key=lambda other: abs(other.centre - walker.heading_for), default=None)

    def _join_dash(self, second: Walker) -> None:
        """Two glimpses in a row, which the tracker did not dare to link, may be one dash."""
        for first in self.walkers:
            if (
                first.sightings == 1
                and 0 < second.seen_s - first.seen_s < 1.5 * STEP_S
                and 0.6 < first.length / second.length < 1.6
                and self.course.is_dash(first.centre, second.centre)
            ):
                self.forget(first)
                second.start, second.step = first.centre, second.centre - first.centre
                second.origin = _end(self.course.place(first.centre - second.step), 0)
                second.sightings, second.entered, second.first_s = 2, True, first.first_s
                return

    def _was_leaving(self, walker: Walker) -> bool:
        place, next_place = self.course.place(walker.centre), self.course.place(walker.heading_for)
        return abs(next_place) > _LEAVING and abs(next_place) >= abs(place) - 0.02

    def _lost_one(self, body: Body, time_s: float) -> Walker | None:
        def distance(walker: Walker) -> float:
            lately = time_s - walker.seen_s < 0.5
            return abs((walker.heading_for if lately else walker.centre) - body.centre)

        def may_be(walker: Walker) -> bool:
            if abs(self.course.place(walker.heading_for)) > 1.05:
                return False
            bodies = distance(walker) / max(walker.length, body.length)
            if time_s - walker.seen_s > _WAIT_AT_END_S and not midway:
                return bodies < 0.5
            glimpsed = walker.entered and walker.sightings == 1  # it may be a dash
            just_now = time_s - walker.seen_s < 1.5 * STEP_S
            return bodies < _NEAR_BODIES or (midway and glimpsed and just_now)

        midway = abs(self.course.place(body.centre)) < _MIDWAY
        lost = (walker for walker in self.walkers if walker.lost and may_be(walker))
        return min(lost, key=lambda w: distance(w) + w.length * (not w.is_certain), default=None)

    def _newcomer(self, track: int, body: Body, time_s: float, capture: int) -> Walker:
        place = self.course.place(body.centre)
        walker = Walker.first_seen(track, _end(place, _MIDDLE), body, time_s, capture)
        walker.entered = abs(place) > _MIDWAY
        # Two that came in as one blob part midway: the second came from where the first did.
        others = (w for w in self.walkers if not w.lost)
        gaps = [(abs(w.centre - body.centre) / w.length, w.origin) for w in others]
        if gaps and min(gaps)[0] < 1.1 and not walker.entered:
            walker.origin = min(gaps)[1]
        return walker

    def _expire(self, time_s: float) -> list[Walker]:
        lost = sorted((w for w in self.walkers if w.lost), key=lambda walker: -walker.seen_s)
        passed = []
        for rank, walker in enumerate(lost):
            midway = (
                walker.is_certain and walker.travelled and abs(self._last_place(walker)) < _MIDWAY
            )
            patience_s = _WAIT_MIDWAY_S if midway else _WAIT_AT_END_S
            if time_s - walker.seen_s > patience_s or rank >= _MOST_LOST:
                if walker.sightings == 1 and self._claim(walker):
                    continue
                self.forget(walker)
                passed += [walker] if self._has_passed(walker) else []
        return passed

    def _last_place(self, walker: Walker) -> float:
        """A dash that is lost in full flight has carried on."""
        dashing = abs(walker.step) > 0.8 * walker.length and walker.entered
        return self.course.place(walker.centre + walker.step * (3 if dashing else 1))

    def _has_passed(self, walker: Walker) -> bool:
        if walker.sightings == 2:
            in_a_row = walker.seen_s - walker.first_s < 1.5 * STEP_S
            in_reach = abs(walker.centre - walker.start) < _LONGEST_LEAP_BODIES * walker.length
            if not (in_a_row and in_reach and self.course.is_dash(walker.start, walker.centre)):
                return False
        if walker.carrier is not None:  # a part of its carrier may have been taken for a cricket
            seen_over = self.course.place(walker.vanished_at) - self.course.place(walker.start)
            if abs(seen_over) < _LEAST_SEEN and walker.credit < _AMPLE_CREDIT:
                return False
        left_by = _end(self._last_place(walker), _END)
        return walker.origin * left_by < 0 and walker.is_likely


def _end(place: float, beyond: float) -> End:
    return 1 if place > beyond else -1 if place < -beyond else 0

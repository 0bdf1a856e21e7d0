"""Counting in a duct: find the bodies, follow them, look at their tails, report the passages."""

import math
from collections.abc import Mapping, Sequence
from datetime import datetime

import numpy as np
from msgspec import Struct

from trapline.shared import checkpoint
from trapline.shared.frames import Frame, Sightings, Step
from trapline.shared.modes.duct.body import Body
from trapline.shared.modes.duct.course import Course
from trapline.shared.modes.duct.follower import Follower
from trapline.shared.modes.duct.minutes import Minute, Minutes
from trapline.shared.modes.duct.passages import Ledger
from trapline.shared.modes.duct.reporting import is_of_wanted_length, passage_of
from trapline.shared.modes.duct.segmenter import Segmenter
from trapline.shared.modes.duct.sexing import EmptyDuct, Sexer
from trapline.shared.modes.duct.spotter import Spotter
from trapline.shared.modes.duct.walker import Walker
from trapline.shared.records import Record, Unusable
from trapline.shared.settings.counting import CountingSettings
from trapline.shared.vision import boxes
from trapline.shared.vision.arrays import Image
from trapline.shared.vision.detections import Detections
from trapline.shared.vision.picture import DamagedPhotoError

_DEBRIS_AFTER_S = 20.0  # a thing that turns up and never moves on is taken for a part of the duct
_NOBODY = Sightings(np.zeros(0, np.int64), Detections.none())


class _Duct(Struct):
    """All that has been learned since the camera took its present view."""

    size: tuple[int, int]
    window: tuple[int, int, int, int]  # the region: left, top, right and bottom
    follower: Follower
    ledger: Ledger
    segmenter: Segmenter | None = None
    empty: EmptyDuct | None = None

    @property
    def corner(self) -> complex:
        return complex(*self.window[:2])


class _State(Struct):
    minutes: Minutes
    next_individual: int
    duct: _Duct | None = None


class DuctCounter:
    def __init__(
        self, counting: CountingSettings, first_capture: int, first_individual: int, crops: bool
    ) -> None:
        self._counting = counting
        finder = counting.duct.finder or ("detector" if counting.model else "background")
        self._spotter = Spotter(counting) if finder == "detector" else None
        self._sexer = Sexer(counting, crops)
        self._state = _State(Minutes(first_capture), first_individual)

    def process(self, frame: Frame) -> Step:
        minutes = self._state.minutes
        records: list[Record] = [*self._end_minute()] if minutes.ends_before(frame) else []
        minute = minutes.enter(frame)
        source = frame.given or frame.picture
        if source is None:
            return Step([*records, *minutes.unusable(frame, "failed")])
        duct, passages = self._duct_for((source.width, source.height))
        seen = self._see(frame, duct)
        if isinstance(seen, str):
            return self._step([*records, *minutes.unusable(frame, seen)], passages)

        bodies, found, pixels = seen
        sightings = _NOBODY
        if bodies or duct.follower.movers or duct.ledger.walkers:
            duct.follower.motion.interval_s = minutes.interval_s
            upcoming = frame.given.upcoming if frame.given else None
            upcoming = upcoming and self._within(upcoming, duct)
            tracks = duct.follower.follow(found, minutes.now_s, upcoming)
            by_track = dict(zip(tracks, bodies, strict=True))
            passages += duct.ledger.update(by_track, minutes.now_s, minute.number)
            if bodies:
                in_frame = found.moved(*duct.window[:2])
                sightings = Sightings(np.array(tracks, np.int64), in_frame)
                self._attend(duct, pixels, minute)
        minute.frames += 1
        minute.width, minute.height = duct.size
        minute.most_in_view = max(minute.most_in_view, len(bodies))
        return self._step(records, passages, sightings)

    def finish(self) -> Step:
        duct = self._state.duct
        return self._step([*self._end_minute()], duct.ledger.finish() if duct else [])

    def new_card(self) -> None:
        """A duct has no card."""

    def redate(self, times: Mapping[int, datetime]) -> None:
        """Nothing to mend: what is still open is dated from the latest frame when it closes."""

    def save(self) -> bytes:
        return checkpoint.pack(self._state)

    def restore(self, saved: bytes) -> None:
        self._state = checkpoint.unpack(saved, _State)

    def _duct_for(self, size: tuple[int, int]) -> tuple[_Duct, list[Walker]]:
        """The duct as seen at this size, and the passages that a change of view cuts short."""
        old, forward = self._state.duct, self._counting.duct.forward
        window = _window(self._counting.region, size)
        if old and (old.size, old.window, old.ledger.course.forward) == (size, window, forward):
            return old, []
        width, height = window[2] - window[0], window[3] - window[1]
        follower = Follower.empty(width, height, old.follower.tracker.next_id if old else 1)
        self._state.duct = _Duct(size, window, follower, Ledger(Course(width, height, forward)))
        return self._state.duct, old.ledger.finish() if old else []

    def _see(
        self, frame: Frame, duct: _Duct
    ) -> tuple[list[Body], Detections, Image | None] | Unusable:
        """Bodies, their boxes and the pixels, all within the region."""
        if frame.given is not None:
            found = self._within(frame.given.found, duct)
            return [Body.of_box(box) for box in found.boxes.tolist()], found, None
        assert frame.picture is not None
        left, top, right, bottom = duct.window
        try:
            pixels = frame.picture.pixels(frame.picture.width)[top:bottom, left:right]
        except DamagedPhotoError:
            return "damaged"
        minutes = self._state.minutes
        if duct.segmenter is None or duct.empty is None:
            duct.segmenter, duct.empty = Segmenter.of(pixels), EmptyDuct(pixels.copy())
            duct.ledger.by_motion = True
        if duct.segmenter.is_idle(pixels, minutes.now_s):
            return [], _NOBODY.found, None
        expected = [w.body.moved(w.step) for w in duct.ledger.walkers if not w.lost]
        was_measured = duct.segmenter.builds.usual is not None
        bodies = duct.segmenter.find(pixels, expected, minutes.now_s, self._spotter)
        if bodies is None:
            return "dark"
        if not was_measured and duct.segmenter.builds.usual:
            duct.ledger.forget_limbs(duct.segmenter.builds.usual)
        duct.empty.refresh(pixels, bodies)
        corners = np.array([body.corners for body in bodies], np.float32).reshape(-1, 4)
        return bodies, Detections(corners, np.ones(len(bodies), np.float32)), pixels

    def _within(self, found: Detections, duct: _Duct) -> Detections:
        """Of boxes that were given, those that the settings allow."""
        if duct.window != (0, 0, *duct.size):
            centres = boxes.centres(found.boxes)
            inside = (centres >= duct.window[:2]) & (centres <= duct.window[2:])
            found = found[inside[:, 0] & inside[:, 1]].moved(-duct.window[0], -duct.window[1])
        threshold = self._counting.threshold
        return found[found.scores >= threshold] if threshold else found

    def _attend(self, duct: _Duct, pixels: Image | None, minute: Minute) -> None:
        """Look at the crickets in sight, and notice those that have stopped for good."""
        now_s = self._state.minutes.now_s
        in_sight = [walker for walker in duct.ledger.walkers if not walker.lost]
        for walker in in_sight:
            stay_s = now_s - walker.first_s
            if duct.segmenter and not walker.travelled and stay_s > _DEBRIS_AFTER_S:
                duct.segmenter.absorb(walker.body)
                duct.ledger.forget(walker)
            elif stay_s > self._counting.duct.jam_after_s:
                minute.jammed = True
        if pixels is not None and duct.empty is not None:
            self._sexer.look(pixels, duct.empty, in_sight, duct.ledger.course, duct.corner)

    def _end_minute(self) -> Sequence[Record]:
        duct = self._state.duct
        soiled_share = duct.segmenter.soiled_share() if duct and duct.segmenter else 0.0
        return self._state.minutes.close(soiled_share)

    def _step(
        self, records: list[Record], passed: Sequence[Walker], sightings: Sightings | None = None
    ) -> Step:
        state = self._state
        images: dict[str, bytes] = {}
        for walker in passed:
            if state.duct and is_of_wanted_length(walker, self._counting):
                number, corner = state.next_individual, state.duct.corner
                records.append(passage_of(walker, number, state.minutes, corner, self._counting))
                images |= {photo.crop.sha256: photo.jpeg for photo in walker.photos}
                state.next_individual += 1
        return Step(records, images, sightings)


def _window(region: Sequence[float], size: tuple[int, int]) -> tuple[int, int, int, int]:
    left, top, right, bottom = region
    width, height = size
    return (
        int(left * width),
        int(top * height),
        math.ceil(right * width),
        math.ceil(bottom * height),
    )

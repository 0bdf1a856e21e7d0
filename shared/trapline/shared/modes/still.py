"""Counting on a card or a screen: watch the frame, advance the tracks, report what changed."""

from collections.abc import Mapping
from datetime import UTC, datetime, tzinfo

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from trapline.shared import checkpoint
from trapline.shared.frames import Frame, Step
from trapline.shared.modes.cards import Cards
from trapline.shared.modes.moth import MothRules
from trapline.shared.modes.sticky import StickyRules
from trapline.shared.nights import night_of
from trapline.shared.records import Capture, ModeName, Unusable
from trapline.shared.settings.counting import CountingSettings
from trapline.shared.tracking.catch import Moment
from trapline.shared.tracking.reporting import Reporter
from trapline.shared.tracking.sitting import Rules
from trapline.shared.vision import boxes
from trapline.shared.vision.detector import Detector
from trapline.shared.vision.picture import DamagedPhotoError
from trapline.shared.vision.watcher import Memory, Sight, Watcher

_GIVEN_THRESHOLD = 1e-6  # another detector's boxes have passed its own threshold


class _State(Struct):
    next_capture: int
    cards: Cards
    memory: Memory | None = None
    now_s: float = 0.0
    last_time: float | None = None  # of the last frame
    last_usable: tuple[int, float] | None = None  # its number and time
    size: tuple[int, int] = (0, 0)


class StillCounter:
    def __init__(
        self,
        mode: ModeName,
        counting: CountingSettings,
        zone: tzinfo,
        first_capture: int,
        first_individual: int,
        crops: bool,
    ) -> None:
        self._mode, self._counting, self._zone, self._crops = mode, counting, zone, crops
        self._rules: Rules = StickyRules() if mode == "sticky" else MothRules()
        self._detector = Detector.load(mode, counting)
        self._watcher = Watcher(self._detector)
        self._state = _State(first_capture, Cards(first_individual))

    def process(self, frame: Frame) -> Step:
        state, time = self._state, frame.time.timestamp()
        last_night = self.finish().records if self._starts_a_night(frame.time) else []
        source = frame.given or frame.picture
        capture = Capture(
            number=state.next_capture,
            mode=self._mode,
            time=frame.time.astimezone(UTC),
            time_source=frame.time_source,
            name=frame.name[-1024:],
            width=source.width if source else 0,
            height=source.height if source else 0,
            test=frame.test,
        )
        sight = self._see(frame)
        interval_s = 0.0 if state.last_time is None else max(0.0, time - state.last_time)
        state.next_capture, state.last_time = capture.number + 1, time
        if isinstance(sight, str):
            card = state.cards.current.first_capture if state.cards.current else None
            return Step([*last_night, replace(capture, unusable=sight, card=self._card(card))])

        if not self._rules.has_cards and not self._recent(time):
            interval_s = max(
                interval_s, 2 * self._rules.patience_s
            )  # as between two spells of light
        state.now_s += interval_s
        state.last_usable = capture.number, time
        size = capture.width, capture.height
        moment = Moment(capture.number, time, state.now_s, interval_s, max(size))
        threshold = (
            self._counting.threshold or _GIVEN_THRESHOLD
            if frame.given
            else self._detector.threshold
        )
        reporter = self._reporter()
        sure = sight.found[sight.found.scores >= threshold]
        zoom = np.divide(size, state.size) if all(state.size) else np.ones(2)
        state.size = size
        catch, revised = state.cards.catch_for(sight, sure, zoom, capture, reporter)
        sightings, ended = catch.advance(self._rules, sight, moment, threshold)
        reporter.report(catch, sight, frame.picture if self._crops else None, moment)
        reporter.close(catch, ended, sightings.merged)
        for number in ended["id"].tolist():
            catch.reported.pop(number, None)
            catch.crop_qualities.pop(number, None)

        left, top, right, bottom = self._counting.region
        area = capture.width * capture.height * (right - left) * (bottom - top)
        capture = replace(
            capture,
            in_view=len(sure),
            card=self._card(catch.first_capture),
            covered=round(min(1.0, float(boxes.areas(sure.boxes).sum()) / area), 3),
        )
        state.cards.note(capture)
        records = [*last_night, *revised, capture, *reporter.individuals.values()]
        return Step(records, reporter.images, sightings)

    def finish(self) -> Step:
        reporter = self._reporter()
        self._state.cards.close(reporter)
        self._state.memory = None
        return Step(list(reporter.individuals.values()))

    def new_card(self) -> None:
        if self._rules.has_cards:
            self._state.cards.told, self._state.memory = True, None

    def redate(self, times: Mapping[int, datetime]) -> None:
        state = self._state
        if state.next_capture - 1 in times:
            state.last_time = times[state.next_capture - 1].timestamp()
        if state.last_usable and state.last_usable[0] in times:
            state.last_usable = state.last_usable[0], times[state.last_usable[0]].timestamp()
        state.cards.redate(times)

    def save(self) -> bytes:
        return checkpoint.pack(self._state)

    def restore(self, saved: bytes) -> None:
        self._state = checkpoint.unpack(saved, _State)

    def _see(self, frame: Frame) -> Sight | Unusable:
        if frame.given is not None:
            found = frame.given.found
            region = np.multiply(self._counting.region, (frame.given.width, frame.given.height) * 2)
            found = found[boxes.share_inside(found.boxes, region) > 0.5]
            return Sight(found, np.ones(len(found), bool))
        if frame.picture is None:
            return "failed"
        wary = self._recent(frame.time.timestamp())
        try:
            sight, self._state.memory = self._watcher.watch(frame.picture, self._state.memory, wary)
        except DamagedPhotoError:
            return "damaged"
        return sight

    def _recent(self, time: float) -> bool:
        last = self._state.last_usable
        return last is not None and time - last[1] <= self._rules.patience_s

    def _starts_a_night(self, time: datetime) -> bool:
        """Each night is a sample of its own, unless the screen was watched right through noon."""
        last = self._state.last_usable
        if self._rules.has_cards or last is None or self._recent(time.timestamp()):
            return False
        before = datetime.fromtimestamp(last[1], UTC)
        return night_of(time, self._zone) != night_of(before, self._zone)

    def _card(self, first_capture: int | None) -> int | None:
        return first_capture if self._rules.has_cards else None

    def _reporter(self) -> Reporter:
        rules = self._rules
        return Reporter(self._mode, rules.has_cards, rules.crop_every_s, self._counting.px_per_mm)

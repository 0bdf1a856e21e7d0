"""Noticing that the card has been changed, and taking that back if the old one shows again.

Thick fog and a blank card can look alike, so no single frame settles it. The old card's tracks
are kept until the new card has insects of its own.
"""

from collections.abc import Mapping
from datetime import UTC, datetime

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from trapline.shared.records import Capture
from trapline.shared.tracking.alignment import realignment, transformed
from trapline.shared.tracking.catch import Catch
from trapline.shared.tracking.reporting import Reporter
from trapline.shared.tracking.sitting import OCCUPIED
from trapline.shared.vision import boxes
from trapline.shared.vision.arrays import Floats
from trapline.shared.vision.detections import Detections
from trapline.shared.vision.usability import ENOUGH_MARKS
from trapline.shared.vision.watcher import Sight

_PROVING_HITS = 8
_MOST_DOUBTED_CAPTURES = 150
_ENOUGH_BLIND_MARKS = 6  # without pixels, a few boxes may all be missed by chance


class Cards(Struct):
    """On a moth screen there is just one, which is never changed."""

    first_id: int
    current: Catch | None = None
    previous: Catch | None = None
    doubted: list[Capture] = []
    proven: bool = False  # the current card has been seen clearly
    told: bool = False

    def catch_for(
        self, sight: Sight, sure: Detections, zoom: Floats, capture: Capture, reporter: Reporter
    ) -> tuple[Catch, list[Capture]]:
        """The card that this frame shows, lined up with it, and captures whose verdict changes."""
        if self.current is None:
            self.current, self.told = Catch.starting(capture.number, self.first_id), False
            return self.current, []
        catch = self.current
        tracks = catch.tracker.tracks
        tracks["box"] = tracks["box"] * np.tile(zoom, 2) + sight.slide * 2
        catch.look_back(sight)
        if not reporter.has_cards:
            return catch, []
        if self.previous is not None and _line_up(self.previous, sight, sure):
            return self._take_back(catch, self.previous, reporter)
        if sight.unveiled and not self.proven:  # the card's watch really starts here
            return self._take_back(catch, Catch.starting(capture.number, 0), reporter)
        # A press of the button while the old card is still up must not count its insects twice.
        if _emptied(catch, sight, sure, 1 if self.told else ENOUGH_MARKS) and not _line_up(
            catch, sight, sure
        ):
            return self._change(catch, capture, reporter), []
        if self.told and not len(catch.marks()):
            self.told = False
            if capture.number - catch.first_capture > _PROVING_HITS:  # or it was noticed already
                return self._change(catch, capture, reporter), []
        elif self.told and self.previous is not None:
            self.told = False
        proven = np.count_nonzero(tracks["counted"] & (tracks["hits"] >= _PROVING_HITS))
        if proven >= ENOUGH_MARKS or len(self.doubted) >= _MOST_DOUBTED_CAPTURES:
            self.previous, self.doubted, self.proven = None, [], True
        return catch, []

    def note(self, capture: Capture) -> None:
        if capture.card is not None and not self.proven:
            self.doubted.append(capture)

    def close(self, reporter: Reporter) -> None:
        if self.current is not None:
            reporter.close(self.current, self.current.tracker.tracks)
            self.first_id = self.current.tracker.next_id
        self.current, self.previous, self.doubted, self.proven = None, None, [], False

    def redate(self, times: Mapping[int, datetime]) -> None:
        self.doubted = [
            replace(c, time=times[c.number].astimezone(UTC), time_source="corrected")
            if c.number in times else c
            for c in self.doubted
        ]  # fmt: skip
        for catch in filter(None, (self.current, self.previous)):
            for number in catch.changes.times.keys() & times.keys():
                catch.changes.times[number] = times[number].timestamp()
            for track in catch.tracker.tracks:
                for end in ("first", "last"):
                    if time := times.get(int(track[f"{end}_capture"])):
                        track[f"{end}_time"] = time.timestamp()

    def _change(self, old: Catch, capture: Capture, reporter: Reporter) -> Catch:
        reporter.close(old, old.tracker.tracks)
        self.previous, self.doubted, self.proven, self.told = old, [], False, False
        self.current = Catch.starting(capture.number, old.tracker.next_id)
        return self.current

    def _take_back(
        self, false: Catch, old: Catch, reporter: Reporter
    ) -> tuple[Catch, list[Capture]]:
        false.tracker.tracks["counted"] = False
        reporter.close(false, false.tracker.tracks)
        old.tracker.next_id = false.tracker.next_id
        hidden = old is self.previous
        revised = [
            replace(
                c,
                unusable="blocked" if c.in_view and hidden else "fogged",
                card=old.first_capture,
                in_view=0,
                covered=0.0,
            )
            for c in self.doubted
        ]
        self.proven = hidden
        self.current, self.previous, self.doubted = old, None, []
        return old, revised


def _emptied(catch: Catch, sight: Sight, sure: Detections, enough: int) -> bool:
    """Whether nearly all of the card's insects have left their places at once."""
    marks = catch.marks()
    if sight.looks is None:
        enough = max(enough, _ENOUGH_BLIND_MARKS)
    if len(marks) < enough:
        return False
    if sight.looks is not None:
        # On a crowded new card, chance puts another insect in some of the old places.
        return bool(np.mean(marks["occupied"] > OCCUPIED) < 0.25)
    sample = marks["box"][:: 1 + len(marks) // 50]
    return bool((boxes.iou(sample[:, None], sure.boxes) > 0.35).any(1).mean() < 0.2)


def _line_up(catch: Catch, sight: Sight, sure: Detections) -> bool:
    """If the frame shows this card after all, move its tracks to where its insects now are."""
    matrix = realignment(catch.marks()["box"], sure.boxes)
    if matrix is not None:
        tracks = catch.tracker.tracks
        tracks["box"] = transformed(tracks["box"], matrix)
        catch.look_back(sight)
    return matrix is not None

"""Detection through a series: is the frame usable, what changed, and what is there now."""

from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from trapline.shared.records import Unusable
from trapline.shared.vision import boxes, change, usability
from trapline.shared.vision.arrays import Flags, Floats, Image
from trapline.shared.vision.change import CELL_PX, THUMB_SHRINK, Glance
from trapline.shared.vision.detections import Detections
from trapline.shared.vision.detector import Detector, View
from trapline.shared.vision.geometry import HANDOVER_PX
from trapline.shared.vision.looks import looks_at
from trapline.shared.vision.picture import Picture
from trapline.shared.vision.tiling import HALO_PX, Window
from trapline.shared.vision.usability import Comparison

FULL_PASS_EVERY = 24  # frames
WEAK_SHARE = 0.6  # of the threshold: weaker detections than it may still continue a track
_DOUBT_MARGIN = 0.1  # a new detection this near the threshold is looked at again
_SECOND_LOOKS = 3
_NUDGE_SHARE = 0.03  # of the frame
_LASTING_FRAMES = 9  # something that stays in the way this long is part of the scene


class Memory(Struct):
    """The last usable frame, in the view's pixels."""

    layout: tuple[int, ...]
    shrink: int
    relief: Image
    colours: Image
    grain: float
    boxes: Floats
    scores: Floats
    looks: Floats
    second_looks: Image  # how many each detection is still owed
    clarity: float = 1.0  # contrast now, against that of the last hours
    since_full_pass: int = 0
    refused: int = 0  # unusable frames since


@dataclass(frozen=True)
class Sight:
    """What one usable frame shows, in the frame's own pixels."""

    found: Detections
    fresh: Flags  # detected in this frame rather than carried over
    full_pass: bool = True
    slide: tuple[float, float] = (0.0, 0.0)  # of everything, since the last usable frame
    view: View | None = None  # this and the rest are absent when boxes are given without pixels
    glance: Glance | None = None
    looks: Floats | None = None
    changed: Image | None = None  # cells of the view; None if there is nothing to compare with
    unveiled: bool = False  # most of these insects were there before, hidden by fog or blur

    def looks_at(self, corners: Floats) -> Floats | None:
        if self.view is None or self.glance is None:
            return None
        within = self.view.boxes_from_frame(corners)
        return looks_at(self.glance.half, self.glance.quarter, within)


class Watcher:
    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self._weak = detector.threshold * WEAK_SHARE

    def watch(
        self, picture: Picture, memory: Memory | None, wary: bool
    ) -> tuple[Sight | Unusable, Memory | None]:
        """`wary` says that the last usable frame is so recent that its insects are expected."""
        view = self._detector.view(picture, memory.shrink if memory else None)
        if memory and memory.layout != _layout(picture, view):
            memory, view = None, self._detector.view(picture)
        glance = Glance.at(view.pixels)
        if fault := usability.exposure_fault(glance):
            return fault, memory
        if memory is None:
            return self._start(picture, view, glance)

        slide = np.array(change.slide_between(memory.relief, glance.relief))
        few = np.count_nonzero(memory.scores >= self._detector.threshold) < usability.ENOUGH_MARKS
        if few and np.hypot(*slide) > _NUDGE_SHARE * max(glance.relief.shape):
            slide *= 0  # it is the insect that moved, or another that came
        relief = change.slid(memory.relief, *slide)
        carried = Detections(memory.boxes, memory.scores).moved(*slide * THUMB_SHRINK)
        carried_looks = looks_at(glance.half, glance.quarter, carried.boxes)
        sure = carried.scores >= self._detector.threshold
        comparison = Comparison.of(
            glance, relief, memory.colours, memory.grain,
            carried.boxes[sure], memory.looks[sure], carried_looks[sure],
        )  # fmt: skip
        clarity = memory.clarity * comparison.strength
        doubtful = clarity < usability.DOUBTFUL_CLARITY or comparison.mostly_gone
        doubtful |= comparison.partly_hidden
        changed = change.changed_cells(relief, glance.relief)
        due = (
            doubtful
            or memory.since_full_pass + 1 >= FULL_PASS_EVERY
            or comparison.clearer
            or not 0.7 < comparison.strength < 1.4
        )
        windows = None if due else _windows(changed, carried, memory.second_looks > 0, view)

        if windows is None:
            closer, found = self._detector.survey(picture, view, self._weak)
            if closer is not view:
                return self._start(picture, closer, Glance.at(closer.pixels), found)
            kept = np.zeros(len(carried), bool)
        else:
            found = self._detector.find(view, self._weak, windows)
            kept = ~_centred_in(carried.boxes, windows)
            kept &= ~(boxes.iou(carried.boxes[:, None], found.boxes) > 0.35).any(1)
        if doubtful and (
            fault := self._fault(comparison, clarity, carried[sure], found, memory, wary)
        ):
            memory.refused += 1
            return fault, memory

        owed = np.concatenate([memory.second_looks[kept], self._owed(found, carried, memory)])
        looks = np.concatenate(
            [carried_looks[kept], looks_at(glance.half, glance.quarter, found.boxes)]
        )
        everything = Detections.joined([carried[kept], found])
        remembered = _memory(picture, view, glance, everything, looks, owed)
        # What lasts becomes the new normal, so a lens that stays dull does not stop the count.
        remembered.clarity = (
            1.0 if comparison.mostly_gone else float(np.clip(clarity, 0.3, 1) ** 0.9)
        )
        remembered.since_full_pass = 0 if windows is None else memory.since_full_pass + 1
        across, down = slide * THUMB_SHRINK * view.shrink
        fresh = np.arange(len(everything)) >= kept.sum()
        more = np.count_nonzero(everything.scores >= self._detector.threshold) - sure.sum()
        lifted = comparison.clearer or (comparison.other_colour > 0.8 and not comparison.paler)
        unveiled = lifted and more >= max(usability.ENOUGH_MARKS, sure.sum())
        sight = Sight(
            view.to_frame(everything), fresh, windows is None, (across, down),
            view, glance, looks, changed, unveiled,
        )  # fmt: skip
        return sight, remembered

    def _start(
        self, picture: Picture, view: View, glance: Glance, found: Detections | None = None
    ) -> tuple[Sight, Memory]:
        if found is None:
            closer, found = self._detector.survey(picture, view, self._weak)
            if closer is not view:
                view, glance = closer, Glance.at(closer.pixels)
        looks = looks_at(glance.half, glance.quarter, found.boxes)
        sight = Sight(
            view.to_frame(found), np.ones(len(found), bool), view=view, glance=glance, looks=looks
        )
        return sight, _memory(
            picture, view, glance, found, looks, self._doubted(found) * _SECOND_LOOKS
        )

    def _doubted(self, found: Detections) -> Image:
        return (np.abs(found.scores - self._detector.threshold) < _DOUBT_MARGIN).astype(np.uint8)

    def _owed(self, found: Detections, carried: Detections, memory: Memory) -> Image:
        owed = self._doubted(found)
        if len(carried) and owed.any():
            overlaps = boxes.iou(found.boxes[owed > 0, None], carried.boxes)
            left = np.maximum(memory.second_looks[overlaps.argmax(1)], 1) - 1
            owed[owed > 0] = np.where(overlaps.max(1) > 0.35, left, _SECOND_LOOKS)
            return owed
        return owed * _SECOND_LOOKS

    def _fault(
        self, comparison: Comparison, clarity: float, marks: Detections, found: Detections,
        memory: Memory, wary: bool,
    ) -> Unusable | None:  # fmt: skip
        """Why a doubtful frame is unusable, unless the detector shows that it is not."""
        sure = found[found.scores >= self._detector.threshold]
        lasting = memory.refused >= _LASTING_FRAMES
        if comparison.mostly_gone:  # a new card, an emptied screen, or nothing to be seen at all
            if not wary or len(sure) >= (
                1 if memory.refused else min(len(marks), usability.ENOUGH_MARKS)
            ):
                return None
            if comparison.other_colour > 0.3:
                everywhere = comparison.other_colour > 0.8
                # A fresh card is of another colour than a faded one, but sharp, and no duller.
                if everywhere and comparison.grain > 0.5 and not comparison.duller:
                    return None
                return "fogged" if comparison.paler and everywhere else "blocked"
            return comparison.veil if comparison.grain < 0.4 else None
        if clarity >= usability.DOUBTFUL_CLARITY:
            return "blocked" if wary and not lasting else None
        refound = (boxes.iou(marks.boxes[:, None], sure.boxes) > 0.3).any(1)
        if lasting:
            return None if refound.sum() >= 0.5 * len(marks) or not wary else comparison.veil
        visible = clarity >= usability.HOPELESS_CLARITY and refound.sum() >= 0.75 * len(marks)
        return None if visible else comparison.veil


def _layout(picture: Picture, view: View) -> tuple[int, ...]:
    return picture.width, picture.height, view.left, view.top, *view.pixels.shape[:2]


def _memory(
    picture: Picture, view: View, glance: Glance, found: Detections, looks: Floats, owed: Image
) -> Memory:
    return Memory(
        _layout(picture, view), view.shrink, glance.relief, glance.colours,
        usability.grain_of(glance), found.boxes, found.scores, looks.astype(np.float16), owed,
    )  # fmt: skip


def _windows(changed: Image, carried: Detections, owed: Flags, view: View) -> list[Window] | None:
    """Where to run the detector again, or None if a full pass is as cheap or is needed."""
    height, width = view.pixels.shape[:2]
    if any(max(w.right - w.left, w.bottom - w.top) > HANDOVER_PX + 2 * CELL_PX
           for w in change.windows_round(changed, width, height)):  # fmt: skip
        return None  # only a full pass finds large insects whole
    last = np.array(changed.shape[::-1]) - 1
    inner = boxes.sides(carried.boxes) * 0.15
    first_cells = np.clip((carried.boxes[:, :2] + inner) // CELL_PX, 0, last).astype(int)
    last_cells = np.clip((carried.boxes[:, 2:] - inner) // CELL_PX, 0, last).astype(int) + 1
    sums = np.pad((changed > 0).cumsum(0).cumsum(1), ((1, 0), (1, 0)))
    (x0, y0), (x1, y1) = first_cells.T, last_cells.T
    touched = sums[y1, x1] - sums[y0, x1] - sums[y1, x0] + sums[y0, x0] > 0
    large = boxes.lengths(carried.boxes) > HANDOVER_PX
    if (touched & large).any():
        return None
    cells = changed.copy()
    again = carried.boxes[touched | (owed & ~large)]
    columns, rows = np.clip(boxes.centres(again) // CELL_PX, 0, last).astype(int).T
    cells[rows, columns] = 255
    windows = change.windows_round(cells, width, height)
    cost = sum((w.right - w.left + 2 * HALO_PX) * (w.bottom - w.top + 2 * HALO_PX) for w in windows)
    return windows if cost < 0.7 * width * height else None


def _centred_in(corners: Floats, windows: list[Window]) -> Flags:
    """With half a cell to spare, since the cell that fires may lie just across the edge."""
    edges, centres = np.array(windows).reshape(-1, 4), boxes.centres(corners)[:, None]
    spare = CELL_PX / 2
    inside: Flags = np.any(
        ((centres >= edges[:, :2] + spare) & (centres < edges[:, 2:] - spare)).all(2), axis=1
    )
    at_edge = np.any(((centres >= edges[:, :2]) & (centres < edges[:, 2:])).all(2), axis=1)
    inside |= at_edge & (corners[:, :2] < spare).any(1)
    return inside

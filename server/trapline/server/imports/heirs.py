"""Which insect of a new count is which of the old one, so that ids and names carry over."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from trapline.shared.records import Box, Individual
from trapline.shared.vision.arrays import Floats
from trapline.shared.vision.boxes import iou

_SAME_INSECT_IOU = 0.3  # another detector draws another box round it


def heirs_of(old: Sequence[Individual], new: Sequence[Individual]) -> dict[int, int]:
    """For old numbers, the new individual that is in the same place in the same capture."""
    probes: dict[int, list[tuple[int, Box]]] = defaultdict(list)
    for one in old:
        places = [(point.capture, point.box) for point in one.track[:1]]
        places += [(crop.capture, crop.box) for crop in one.crops]
        # The new count may have found it only later.
        places += [(one.last_capture, point.box) for point in one.track[-1:]]
        for capture, box in places:
            probes[capture].append((one.number, box))

    firsts = np.array([one.first_capture for one in new])
    lasts = np.array([one.last_capture for one in new])
    heirs: dict[int, int] = {}
    for capture, asked in sorted(probes.items()):
        asked = [(number, box) for number, box in asked if number not in heirs]
        there = np.flatnonzero((firsts <= capture) & (capture <= lasts)).tolist() if asked else []
        seen = {new[i].number: at for i in there if (at := new[i].box_at(capture))}
        if not seen:
            continue
        overlaps = iou(_corners([box for _, box in asked])[:, None], _corners(list(seen.values())))
        numbers = list(seen)
        for (number, _), overlap in zip(asked, overlaps, strict=True):
            if overlap.max() >= _SAME_INSECT_IOU:
                heirs.setdefault(number, numbers[overlap.argmax()])
    return heirs


def together(one: Individual, other: Individual) -> bool:
    """Two that were in view at once are two, whatever a new count makes of them."""
    return one.first_capture <= other.last_capture and other.first_capture <= one.last_capture


def _corners(boxes: list[Box]) -> Floats:
    corners = np.array(boxes, float)
    corners[:, 2:] += corners[:, :2]
    return corners

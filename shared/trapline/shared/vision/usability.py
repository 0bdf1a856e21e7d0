"""Whether a frame shows the trap well enough to count on it."""

from dataclasses import dataclass

import cv2
import numpy as np

from trapline.shared.records import Unusable
from trapline.shared.vision import boxes, looks
from trapline.shared.vision.arrays import Flags, Floats, Image
from trapline.shared.vision.change import Glance, signed

ENOUGH_MARKS = 3
DOUBTFUL_CLARITY = 0.55
HOPELESS_CLARITY = 0.25
_DARK_LEVEL = 24
_BURNT_LEVEL = 250
_SAME_MARK = 0.45  # correlation of its looks
_OTHER_HUE = 0.11  # summed change in the three channels' shares


def exposure_fault(glance: Glance) -> Unusable | None:
    if np.percentile(glance.colours.max(2), 90) < _DARK_LEVEL:
        return "dark"
    burnt = np.mean(glance.colours.min(2) >= _BURNT_LEVEL) > 0.9
    # A white screen may well be burnt out behind its moths.
    return "overexposed" if burnt and signed(glance.relief).min() > -25 else None


@dataclass(frozen=True)
class Comparison:
    """A frame against the last usable one, judged on the insects that were in view then."""

    marks: int
    gone: Flags  # for each of them
    strength: float  # the share of their contrast that is left
    covered: Flags  # for each of them, whether the colour round it has changed
    other_colour: float  # the share of the frame whose colour has changed
    paler: bool
    duller: bool  # paler or darker, as under fog or a hand
    softer: bool  # fine detail has faded more than coarse
    clearer: bool  # what was faint then is sharp now
    grain: float  # the share of the background's fine texture that is left

    @classmethod
    def of(
        cls, glance: Glance, relief: Image, colours: Image, grain: float,
        corners: Floats, before: Floats, now: Floats,
    ) -> "Comparison":  # fmt: skip
        """`relief`, `colours` and `grain` are the earlier frame's, and so are the boxes."""
        gone = looks.correlation(now, before) < _SAME_MARK
        old, new = signed(relief), signed(glance.relief)
        fine, likeness = _share_left(new, old)
        strength = 1.0
        if not gone.all():
            strength = float(np.median(looks.strength(now, before)[~gone]))
        elif likeness > 0.6:  # print or dirt will do, allowing for the insects that have left
            strength = max(fine, min(1.0, fine / likeness**2))
        coarse = _share_left(cv2.blur(new, (9, 9)), cv2.blur(old, (9, 9)))[0] if fine < 0.6 else 1
        changed = _changed_colour(glance.colours, colours)
        cells = (boxes.centres(corners) / 32).astype(int)
        columns, rows = np.clip(cells, 0, np.array(changed.shape[::-1]) - 1).T
        (blue, green, *_), (old_blue, old_green, *_) = cv2.mean(glance.colours), cv2.mean(colours)
        paler = blue > old_blue + 10
        return cls(
            len(corners), gone, strength, changed[rows, columns], float(changed.mean()),
            paler=paler,
            duller=paler or green < 0.85 * old_green,
            softer=coarse > 1.6 * fine,
            clearer=fine > 1.45 and likeness > 0.3,
            grain=(grain_of(glance) + 0.05) / (grain + 0.05),
        )  # fmt: skip

    @property
    def mostly_gone(self) -> bool:
        return self.marks > 0 and bool(self.gone.mean() > 0.7)

    @property
    def partly_hidden(self) -> bool:
        """Something of another colour lies just where insects have vanished."""
        hidden = self.gone & self.covered
        most = hidden.sum() >= max(2, 0.6 * self.covered.sum())
        return self.other_colour > 0.12 and bool(most)

    @property
    def veil(self) -> Unusable:
        return "blurred" if self.softer and not self.paler else "fogged"


def grain_of(glance: Glance) -> float:
    """The fine texture of the background, which fog and a thumb both wipe out."""
    grey = glance.half[::4, :, 1]
    if grey.shape[1] < 2:
        return 0.0
    return float(cv2.mean(cv2.min(cv2.absdiff(grey[:, 1:], grey[:, :-1]), (4,)))[0])


def _share_left(new: Floats, old: Floats) -> tuple[float, float]:
    """How much of `old` is in `new`, and their correlation."""
    shared, energy = float(np.vdot(new, old)), float(np.vdot(old, old)) + 1
    return shared / energy, shared / np.sqrt(energy * (float(np.vdot(new, new)) + 1))


def _changed_colour(now: Image, before: Image) -> Flags:
    a, b = now.astype(np.float32) + 8, before.astype(np.float32) + 8
    light_a, light_b = a.sum(2), b.sum(2)
    hue = np.abs(a / light_a[..., None] - b / light_b[..., None]).sum(2)
    changed: Flags = (hue > _OTHER_HUE) | (light_a < 0.4 * light_b)
    return changed

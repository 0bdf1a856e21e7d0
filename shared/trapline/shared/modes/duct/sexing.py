"""Looks at each cricket's tail whenever it is in view, and weighs the looks together."""

from collections.abc import Callable, Collection, Sequence

import numpy as np
from msgspec import Struct

from trapline.shared.modes.duct.anatomy import TAIL_BODIES, female_evidence, portrait
from trapline.shared.modes.duct.body import Body
from trapline.shared.modes.duct.passages import Ledger
from trapline.shared.modes.duct.walker import STEP_S, Photo, Walker
from trapline.shared.records import Sex
from trapline.shared.settings.counting import CountingSettings
from trapline.shared.tracking.reporting import pixel_box
from trapline.shared.vision.arrays import Image
from trapline.shared.vision.picture import encode_jpeg

_SURE = 14.0  # log odds past which more looks would change nothing
_DECIDED = 0.9
_PHOTO_LOOKS = (1, 4, 7)  # spread out, so that a person sees the legs in several poses
_PHOTO_QUALITY = 85
_STRIPS = 8


def sex_of(walker: Walker) -> Sex:
    odds = walker.female_odds
    return "female" if odds > _DECIDED else "male" if odds < -_DECIDED else "unknown"


class EmptyDuct(Struct):
    """A full-size copy of the empty duct, against which a tail's fine lines stand out."""

    pixels: Image
    strip: int = 0

    def refresh(self, pixels: Image, bodies: Collection[Body]) -> None:
        """Renew one strip of the copy, since a busy duct is never wholly empty."""
        self.strip = (self.strip + 1) % _STRIPS
        wide = pixels.shape[1] >= pixels.shape[0]
        length = pixels.shape[wide]
        start, end = length * self.strip // _STRIPS, length * (self.strip + 1) // _STRIPS
        for body in bodies:
            place = body.centre.real if wide else body.centre.imag
            if start - 1.4 * body.length < place < end + 1.4 * body.length:
                return
        strip = (slice(None), slice(start, end)) if wide else slice(start, end)
        self.pixels[strip] = pixels[strip]


class Sexer:
    def __init__(self, counting: CountingSettings, crops: bool) -> None:
        self._crops = crops
        self._evidence = female_evidence

    def look(
        self, pixels: Image, empty: EmptyDuct, walkers: Sequence[Walker], ledger: Ledger,
        corner: complex,
    ) -> None:  # fmt: skip
        for walker in walkers:
            if abs(walker.female_odds) >= _SURE or walker.seen_s - walker.looked_s < 0.7 * STEP_S:
                continue
            tailward = _tail_in_view(walker, walkers, ledger.shows)
            if tailward is None:
                # A person may sex it from a poorer view, and an audit must be able to try.
                if (
                    self._crops
                    and not walker.photos
                    and walker.travelled
                    and ledger.place(walker.centre) * walker.origin < 0
                ):
                    walker.photos = [_photo(pixels, walker, _tailward(walker), corner)]
                continue
            walker.looks, walker.looked_s = walker.looks + 1, walker.seen_s
            walker.female_odds += self._evidence(pixels, empty.pixels, walker.body, tailward)
            if self._crops and walker.looks in _PHOTO_LOOKS:
                earlier = walker.photos if walker.looks > 1 else []
                walker.photos = [*earlier, _photo(pixels, walker, tailward, corner)]


def _tailward(walker: Walker) -> complex:
    """The head is the end that leads."""
    axis = walker.body.axis
    return -axis if (walker.step / axis).real > 0 else axis


def _tail_in_view(
    walker: Walker, walkers: Sequence[Walker], shows: Callable[[complex], bool]
) -> complex | None:
    body, tailward = walker.body, _tailward(walker)
    ahead = -(walker.step / tailward).real
    if ahead < max(0.025 * body.length, 0.6 * abs(walker.step)) or body.length < 1.9 * body.width:
        return None
    spine = tailward * body.length
    if not (shows(body.centre - 0.3 * spine) and shows(body.centre + (TAIL_BODIES - 0.15) * spine)):
        return None
    for other in (other.body for other in walkers if other is not walker):
        for reach in (0.55, 0.75, 0.95):
            local = (body.centre + reach * spine - other.centre) / other.axis
            if (local.real / other.length) ** 2 + (local.imag / other.width / 1.4) ** 2 < 0.36:
                return None
    return tailward


def _photo(pixels: Image, walker: Walker, tailward: complex, corner: complex) -> Photo:
    box = pixel_box(np.array(walker.body.moved(corner).corners))
    jpeg = encode_jpeg(portrait(pixels, walker.body, tailward), _PHOTO_QUALITY)
    return Photo(walker.last_capture, box, jpeg)

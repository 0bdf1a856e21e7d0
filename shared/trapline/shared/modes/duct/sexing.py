"""Looks at each cricket's tail whenever it is in view, and weighs the looks together."""

import hashlib
from collections.abc import Callable, Collection, Sequence

import numpy as np
from msgspec import Struct

from trapline.shared.modes.duct.anatomy import ovipositor_seen
from trapline.shared.modes.duct.body import Body
from trapline.shared.modes.duct.course import Course
from trapline.shared.modes.duct.portraits import portrait
from trapline.shared.modes.duct.sex_model import SexModel
from trapline.shared.modes.duct.walker import STEP_S, Photo, Walker
from trapline.shared.records import Crop, Sex
from trapline.shared.settings.counting import CountingSettings
from trapline.shared.tracking.reporting import pixel_box
from trapline.shared.vision.arrays import Image
from trapline.shared.vision.picture import encode_jpeg

# What a look adds to the log odds of a female. An ovipositor is hidden far more often than a leg
# passes for one, so seeing it says more than missing it.
_EVIDENCE = {True: 3.0, False: -1.0, None: 0.0}
_POOR_LOOK = 0.4  # the weight of one in a huddle, or with a neighbour near the tail
_SURE = 20.0
_MOST_LOOKS = 60
_PHOTO_LOOKS = (1, 4, 7)  # spread out, so that a person sees the legs in several poses
_PHOTO_QUALITY = 85
_STRIPS = 8


def sex_of(walker: Walker) -> Sex:
    """Unknown if no look could tell, or the looks disagree."""
    odds, doubt = walker.female_odds, 0.1 + 0.02 * walker.looks
    return "female" if odds > doubt else "male" if odds < -doubt else "unknown"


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
        model = counting.duct.sex_model and SexModel.load(counting.duct.sex_model, counting.runtime)
        self._judge: Callable[[Image, Image, Body, complex], bool | None]
        self._judge = model.ovipositor_seen if model else ovipositor_seen

    def look(
        self, pixels: Image, empty: EmptyDuct, walkers: Sequence[Walker], course: Course,
        corner: complex,
    ) -> None:  # fmt: skip
        for walker in walkers:
            settled = abs(walker.female_odds) >= _SURE or walker.looks >= _MOST_LOOKS
            if settled or walker.seen_s - walker.looked_s < 0.7 * STEP_S:
                continue
            tailward = tailward_of(walker)
            if tail_in_view(walker, tailward, course):
                walker.looks, walker.looked_s = walker.looks + 1, walker.seen_s
                seen = self._judge(pixels, empty.pixels, walker.body, tailward)
                clear = walker.body.alone and not _is_crowded(walker, tailward, walkers)
                walker.female_odds += _EVIDENCE[seen] * (1 if clear else _POOR_LOOK)
                wanted = walker.looks in _PHOTO_LOOKS
            else:  # a person may sex it from a poorer view, and an audit must be able to try
                past_middle = course.place(walker.centre) * walker.origin < 0
                wanted = past_middle and not walker.photos
            if wanted and self._crops:
                earlier = walker.photos if walker.looks > 1 else []
                walker.photos = [*earlier, _photo(pixels, walker, tailward, corner)]


def tailward_of(walker: Walker) -> complex:
    """The head is the end that leads."""
    axis = walker.body.axis
    return -axis if (walker.step / axis).real > 0 else axis


def tail_in_view(walker: Walker, tailward: complex, course: Course) -> bool:
    body, spine = walker.body, tailward * walker.body.length
    ahead = -(walker.step / tailward).real
    walking = ahead > max(0.015 * body.length, 0.6 * abs(walker.step))
    # One that goes back the way it came may be walking tail first.
    onward = walker.origin * (course.place(walker.heading_for) - course.place(body.centre)) <= 0
    whole = body.length > max(1.7 * body.width, 0.75 * walker.length)
    ends = body.centre - 0.3 * spine, body.centre + 0.82 * spine
    return walking and onward and whole and all(map(course.shows, ends))


def _is_crowded(walker: Walker, tailward: complex, walkers: Sequence[Walker]) -> bool:
    tail = [walker.centre + tailward * walker.body.length * reach for reach in (0.55, 0.75, 0.95)]
    for other in (other.body for other in walkers if other is not walker):
        for local in ((point - other.centre) / other.axis for point in tail):
            if (local.real / other.length) ** 2 + (local.imag / other.width / 1.4) ** 2 < 0.36:
                return True
    return False


def _photo(pixels: Image, walker: Walker, tailward: complex, corner: complex) -> Photo:
    box = pixel_box(np.array(walker.body.moved(corner).corners))
    jpeg = encode_jpeg(portrait(pixels, walker.body, tailward), _PHOTO_QUALITY)
    return Photo(Crop(walker.last_capture, box, hashlib.sha256(jpeg).hexdigest()), jpeg)

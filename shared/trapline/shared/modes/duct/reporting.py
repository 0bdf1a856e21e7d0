"""From a cricket that has passed to its record."""

import math

import numpy as np

from trapline.shared.modes.duct.minutes import Minutes
from trapline.shared.modes.duct.sexing import sex_of
from trapline.shared.modes.duct.walker import Walker
from trapline.shared.records import Individual, Waypoint
from trapline.shared.settings.counting import CountingSettings
from trapline.shared.tracking.reporting import pixel_box


def is_of_wanted_length(walker: Walker, counting: CountingSettings) -> bool:
    length_mm = walker.usual_length / (counting.px_per_mm or 1)
    return (counting.min_length_mm or 0) <= length_mm <= (counting.max_length_mm or math.inf)


def passage_of(
    walker: Walker, number: int, minutes: Minutes, corner: complex, counting: CountingSettings
) -> Individual:
    crops = tuple(photo.crop for photo in walker.photos)
    box = crops[0].box if crops else pixel_box(np.array(walker.body.moved(corner).corners))
    px_per_mm = counting.px_per_mm
    return Individual(
        number=number,
        mode="duct",
        first_capture=walker.first_capture,
        first_seen=minutes.time_at(walker.first_s),
        last_capture=walker.last_capture,
        last_seen=minutes.time_at(walker.seen_s),
        length_mm=min(round(walker.usual_length / px_per_mm, 1), 10_000) if px_per_mm else None,
        track=(Waypoint(walker.first_capture, box),),
        crops=crops,
        direction=walker.direction,
        sex=sex_of(walker),
    )

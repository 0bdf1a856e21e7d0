"""Photos of two cameras, taken as one series, would look like a card that changes all the time."""

from itertools import pairwise

from trapline.shared.errors import UserError
from trapline.shared.folders import DatedPhoto, Listing


def check_one_camera(photos: list[DatedPhoto]) -> None:
    """`photos` are in order of time. One camera may follow another, as when a trap is renamed."""
    spans = sorted(
        (series[0].time, series[-1].time, camera or "an unnamed camera")
        for camera, series in Listing(photos).by_trap().items()
    )
    for (_, end, one), (start, _, other) in pairwise(spans):
        if start < end:
            raise UserError(
                f"{one} and {other} took photos over the same hours, so they cannot be one trap: "
                "import each under a name of its own"
            )

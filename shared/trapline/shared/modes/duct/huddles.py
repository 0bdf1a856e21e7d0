"""Cutting a blob of touching crickets into bodies."""

from collections.abc import Sequence

import numpy as np

from trapline.shared.modes.duct.blobs import Blob
from trapline.shared.modes.duct.body import Body
from trapline.shared.vision.arrays import Floats

_MOST_BODIES = 6
_POINTS = 200
_ROUNDS = 5
# What one more body must explain, in usual bodies' areas, if it was expected there or was not.
_EXPECTED_GAIN, _UNEXPECTED_GAIN = 0.09, 0.18
# And how much of the blob there must be for each. Thighs alone make one body half as large again.
_LEAST_EXPECTED_AREA, _LEAST_UNEXPECTED_AREA = 0.52, 0.78
_AREA_LIMITS = 0.6, 1.35
_LARGEST_AREA = 2.5


def separated(huddle: Blob, usual: Body, expected: Sequence[Body]) -> list[Body]:
    """The fewest bodies of about the usual build that cover the mask.

    `expected` are the tracked bodies that should be here by now: they start the fit, and make
    it readier to believe in as many.
    """
    whole, count = huddle.body, huddle.area
    excess = max(
        whole.area / usual.area / 1.15, whole.length / usual.length, whole.width / usual.width
    )
    if count < 0.8 * usual.area or excess < (1.08 if len(expected) > 1 else 1.25):
        return [whole]
    rows, columns = np.nonzero(huddle.mask)
    stride = max(1, count // _POINTS)
    points = columns[::stride] + 1j * rows[::stride] + complex(huddle.left, huddle.top)
    blob = _Points(points, count / len(points), usual)
    # One large cricket has the usual shape, where two have not.
    alike = 0.87 < whole.length / whole.width / (usual.length / usual.width) < 1.15
    largest = _LARGEST_AREA if alike and len(expected) < 2 else _AREA_LIMITS[1]
    scale = min(count / usual.area, largest) ** 0.5
    large = Body(whole.centre, whole.axis, usual.length * scale, usual.width * scale)
    best, least = [whole], blob.misfit([large])
    fewest = max(2, int(count / usual.area / 1.4))
    foreseeable = min(len(expected), int(count / usual.area / _LEAST_EXPECTED_AREA))
    most = max(foreseeable, int(count / usual.area / _LEAST_UNEXPECTED_AREA))
    for number in range(fewest, min(most, _MOST_BODIES) + 1):
        starts = [blob.sliced(whole, number, across) for across in (False, True)]
        if len(expected) == number:
            starts[int(whole.width < 1.5 * usual.width)] = list(expected)
        elif number > 2:
            starts[1] = blob.with_one_more(best if len(expected) != number - 1 else expected)
        for start in starts:
            bodies = blob.fitted(start)
            foreseen = min(len(bodies), max(len(expected), 1))
            cost = blob.misfit(bodies) + _EXPECTED_GAIN * (foreseen - 1)
            cost += _UNEXPECTED_GAIN * (len(bodies) - foreseen)
            if cost < least:
                best, least = bodies, cost
    return best


class _Points:
    def __init__(self, points: Floats, area_each: float, usual: Body) -> None:
        self._points, self._area_each, self._usual = points, area_each, usual

    def within_limits(self, body: Body, area: float) -> Body:
        usual = self._usual
        scale = min(max(area / usual.area, _AREA_LIMITS[0]), _AREA_LIMITS[1]) ** 0.5
        return Body(body.centre, body.axis, usual.length * scale, usual.width * scale, False)

    def sliced(self, whole: Body, number: int, across: bool) -> list[Body]:
        """Bodies in single file, or abreast."""
        span = 1j * whole.width if across else whole.length
        shifts = ((n + 0.5) / number - 0.5 for n in range(number))
        return [
            self.within_limits(whole.moved(0.9 * shift * span * whole.axis), self._usual.area)
            for shift in shifts
        ]

    def with_one_more(self, bodies: Sequence[Body]) -> list[Body]:
        furthest = self._points[self._depths(bodies).min(axis=0).argmax()]
        extra = Body(complex(furthest), bodies[0].axis, 0, 0)
        return [*bodies, self.within_limits(extra, self._usual.area)]

    def fitted(self, bodies: list[Body]) -> list[Body]:
        points = self._points
        for _ in range(_ROUNDS):
            depths = self._depths(bodies)
            # Crickets climb over each other, so a point may belong to several.
            shares = np.maximum(depths == depths.min(axis=0), 0.7 * (depths < 0.9))
            totals = shares.sum(axis=1) + 1e-9
            centres = shares @ points / totals
            stretches = shares @ (points * points) / totals - centres * centres
            axes = np.exp(0.5j * np.angle(stretches))
            bodies = [
                self.within_limits(Body(centre, axis, 0, 0), total * self._area_each)
                for centre, axis, total in zip(
                    centres.tolist(), axes.tolist(), totals.tolist(), strict=True
                )
                if total > 1
            ]
        return bodies

    def misfit(self, bodies: Sequence[Body]) -> float:
        """Blob outside every body, and bodies outside the blob, in usual bodies' areas."""
        depths = self._depths(bodies)
        uncovered = np.count_nonzero(depths.min(axis=0) > 1.15) * self._area_each
        filled = np.count_nonzero(depths < 1) * self._area_each
        return float(uncovered + 0.5 * (sum(b.area for b in bodies) - filled)) / self._usual.area

    def _depths(self, bodies: Sequence[Body]) -> Floats:
        """For each body and point: below one inside the body."""
        table = np.array(
            [(b.centre, b.axis.conjugate(), 2 / b.length, 2 / b.width) for b in bodies]
        )
        local = (self._points - table[:, :1]) * table[:, 1:2]
        depths: Floats = (local.real * table[:, 2:3].real) ** 2 + (
            local.imag * table[:, 3:].real
        ) ** 2
        return depths

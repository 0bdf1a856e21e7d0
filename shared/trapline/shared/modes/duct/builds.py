"""The usual size of this duct's crickets, learned from those that walk through it alone."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from trapline.shared.modes.duct.blobs import Blob
from trapline.shared.modes.duct.body import Body

_ENOUGH, _SETTLED, _MOST = 2, 20, 201
_CLEAR_OF_ENDS = 0.12  # of the frame, where the boxes that the duct joins may hide a part
_LEAST_WALK = 0.1  # of the frame: the limbs of a resting cricket move too, but get nowhere


class _Trail(Struct):
    body: Body
    start: complex
    measured_at: complex


class Builds(Struct):
    sizes: list[tuple[float, float]] = []  # lengths and widths, in the frame's pixels
    usual: Body | None = None
    trails: list[_Trail] = []  # of the last frame's bodies

    @property
    def is_settled(self) -> bool:
        return len(self.sizes) >= _SETTLED

    def learn(self, blobs: Sequence[Blob], reduction: float, shape: tuple[int, ...]) -> None:
        """Most shapely blobs that walk head first are one cricket, so their median is one."""
        before, self.trails = self.trails, []
        for blob in blobs:
            if not (blob.is_shapely and _is_clear(blob.body, shape)):
                continue
            body = blob.body.scaled(reduction)
            trail = _continued(before, body)
            self.trails.append(trail)
            # Measured once a third of its length, a slow cricket outweighs no other.
            walked = (body.centre - trail.measured_at) / body.axis
            if abs(walked) > body.length / 3:
                trail.measured_at = body.centre
                far = abs(body.centre - trail.start) > _LEAST_WALK * max(shape) * reduction
                if far and abs(walked.real) > 1.5 * abs(walked.imag):
                    self._add(body)

    def _add(self, body: Body) -> None:
        self.sizes = [*self.sizes[1 - _MOST :], (body.length, body.width)]
        if len(self.sizes) < _ENOUGH:
            return
        sizes = np.array(self.sizes)
        sizes = sizes[np.argsort(sizes.prod(axis=1))]
        areas = sizes.prod(axis=1)
        # Flies and mites may outnumber the first crickets, but they do not outweigh them.
        weighty = areas[np.searchsorted(np.cumsum(areas), areas.sum() / 2)]
        sizes = np.sort(sizes[areas > 0.3 * weighty], axis=0)
        self.usual = Body(0j, 1 + 0j, *sizes[len(sizes) // 2].tolist())


def _continued(trails: Sequence[_Trail], body: Body) -> _Trail:
    alike = (trail for trail in trails if 0.75 < body.length / trail.body.length < 1.33)
    nearest = min(alike, key=lambda trail: abs(body.centre - trail.body.centre), default=None)
    if nearest and abs(body.centre - nearest.body.centre) < 1.5 * body.length:
        return _Trail(body, nearest.start, nearest.measured_at)
    return _Trail(body, body.centre, body.centre)


def _is_clear(body: Body, shape: tuple[int, ...]) -> bool:
    left, top, right, bottom = body.corners
    across, down = min(left, shape[1] - right), min(top, shape[0] - bottom)
    if abs(body.axis.real) > abs(body.axis.imag):
        return across > _CLEAR_OF_ENDS * shape[1] and down > -1
    return down > _CLEAR_OF_ENDS * shape[0] and across > -1

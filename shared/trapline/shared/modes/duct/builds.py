"""The usual size of this duct's crickets, learned from those that walk through it alone."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from trapline.shared.modes.duct.blobs import Blob
from trapline.shared.modes.duct.body import Body

_ENOUGH, _SETTLED, _MOST = 2, 20, 201
_CLEAR_OF_ENDS = 0.12  # of the frame, where the boxes that the duct joins may hide a part


class Builds(Struct):
    sizes: list[tuple[float, float]] = []  # lengths and widths, in the frame's pixels
    usual: Body | None = None
    before: list[tuple[Body, complex]] = []  # the last frame's, and where each was last measured

    @property
    def is_settled(self) -> bool:
        return len(self.sizes) >= _SETTLED

    def learn(self, blobs: Sequence[Blob], reduction: float, shape: tuple[int, ...]) -> None:
        """Most shapely blobs that walk head first are one cricket, so their median is one."""
        before, self.before = self.before, []
        for blob in blobs:
            if not (blob.is_shapely and _is_clear(blob.body, shape)):
                continue
            body = blob.body.scaled(reduction)
            alike = (
                (abs(body.centre - earlier.centre), index)
                for index, (earlier, _) in enumerate(before)
                if 0.75 < body.length / earlier.length < 1.33
            )
            step, index = min(alike, default=(np.inf, 0))
            since = before[index][1] if step < 1.5 * body.length else body.centre
            # Measured once a third of its length, a slow cricket outweighs no other.
            walked = (body.centre - since) / body.axis
            if abs(walked) > body.length / 3:
                since = body.centre
                if abs(walked.real) > 1.5 * abs(walked.imag):
                    self._add(body)
            self.before.append((body, since))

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


def _is_clear(body: Body, shape: tuple[int, ...]) -> bool:
    left, top, right, bottom = body.corners
    across, down = min(left, shape[1] - right), min(top, shape[0] - bottom)
    if abs(body.axis.real) > abs(body.axis.imag):
        return across > _CLEAR_OF_ENDS * shape[1] and down > -1
    return down > _CLEAR_OF_ENDS * shape[0] and across > -1

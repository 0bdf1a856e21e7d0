"""The int8 detector as the duct's finder. It is shown only the place where something moved."""

from collections.abc import Iterator, Sequence

import numpy as np

from trapline.shared.modes.duct.blobs import Blob
from trapline.shared.modes.duct.body import Body
from trapline.shared.settings.counting import CountingSettings
from trapline.shared.vision.arrays import Floats, Image
from trapline.shared.vision.detector import Detector, View
from trapline.shared.vision.picture import resize
from trapline.shared.vision.tiling import Window

_BODY_PX = 48  # the length at which the network is shown a cricket
_MARGIN_BODIES = 0.45
_LEAST_MOVED = 0.12  # of a box


class Spotter:
    def __init__(self, counting: CountingSettings) -> None:
        self._detector = Detector.load("duct", counting)

    def bodies(
        self, pixels: Image, blobs: Sequence[Blob], reduction: float, usual: Body | None
    ) -> Iterator[Body]:
        """In the blobs' pixels. The network says how many there are; the blobs, how they lie."""
        length = usual.length if usual else max(blob.body.length for blob in blobs)
        corners = np.array([blob.body.corners for blob in blobs])
        margin = _MARGIN_BODIES * length
        window = np.concatenate([corners[:, :2].min(0) - margin, corners[:, 2:].max(0) + margin])
        found = self._boxes(pixels, window * reduction, length * reduction) / reduction
        parts: list[list[Blob]] = [[] for _ in blobs]
        for box in found.round().astype(int).tolist():
            inside = [_inside(blob, *box) for blob in blobs]
            areas = [part.area if part else 0 for part in inside]
            index = areas.index(max(areas))
            part = inside[index]
            if part and part.area > _LEAST_MOVED * (box[2] - box[0]) * (box[3] - box[1]):
                parts[index].append(part)
        for blob, own in zip(blobs, parts, strict=True):
            if len(own) == 1 and own[0].area > 0.65 * blob.area:
                yield blob.body.in_company(bool(usual and blob.area < 0.5 * usual.area))
            else:
                yield from (part.body.in_company() for part in own)

    def _boxes(self, pixels: Image, window: Floats, length_px: float) -> Floats:
        shrink = max(1, round(length_px / _BODY_PX))
        height, width = pixels.shape[0] // shrink, pixels.shape[1] // shrink
        left, top, right, bottom = (
            np.clip(window / shrink, 0, (width, height) * 2).astype(int).tolist()
        )
        if left == right or top == bottom:
            return np.zeros((0, 4))
        crop = pixels[top * shrink : bottom * shrink, left * shrink : right * shrink]
        size = right - left, bottom - top
        view = View(resize(crop, *size), shrink, left, top, max(pixels.shape))
        found = self._detector.find(view, self._detector.threshold, [Window(0, 0, *size)])
        return view.to_frame(found).boxes


def _inside(blob: Blob, left: int, top: int, right: int, bottom: int) -> Blob | None:
    left, top = max(left, blob.left), max(top, blob.top)
    rows = slice(top - blob.top, max(bottom - blob.top, 0))
    mask = blob.mask[rows, left - blob.left : max(right - blob.left, 0)]
    return Blob.of(mask, left, top) if mask.any() else None

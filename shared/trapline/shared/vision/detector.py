"""Finding insects of any size in one frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import msgspec
import numpy as np

from trapline.shared.bundle import Bundle
from trapline.shared.records import ModeName
from trapline.shared.settings.counting import CountingSettings, RuntimeName
from trapline.shared.vision import boxes, doubts
from trapline.shared.vision.arrays import Flags, Floats, Image
from trapline.shared.vision.detections import Detections
from trapline.shared.vision.geometry import HANDOVER_PX, PYRAMID_STEP
from trapline.shared.vision.picture import Picture, resize
from trapline.shared.vision.runtime import LiteRtNetwork, Network, OnnxNetwork
from trapline.shared.vision.tiling import Window, distinct, scan

BUNDLE_KIND = "detector"
ONNX_FILE, TFLITE_FILE = "model.onnx", "model.tflite"
_SHARP_LENGTH_PX = 14  # the network needs about this many pixels along an insect
_ENOUGH_TO_JUDGE = 5


class DetectorSettings(msgspec.Struct, frozen=True):
    """A detector bundle's settings."""

    threshold: Annotated[float, msgspec.Meta(gt=0, lt=1)]
    working_side_px: Annotated[int, msgspec.Meta(ge=64)]
    most_shrink: Annotated[int, msgspec.Meta(ge=1)] = 64
    min_length_share: float = 0.0  # of the frame's longer side; smaller things are passed over
    checks_doubts: bool = False  # of small insects on cards
    parts_below: float = 0.0  # with a lower score, a thing on a far larger insect's rim is its limb

    def shrink_for(self, picture: Picture) -> int:
        """The largest whole factor that leaves the longer side at its working size or more."""
        shrink = max(picture.width, picture.height) // self.working_side_px
        return min(max(1, shrink), self.most_shrink)


@dataclass(frozen=True)
class View:
    """A frame as the network sees it: its region of interest, shrunk by a whole factor."""

    pixels: Image
    shrink: int
    left: int  # of the region, in shrunk pixels
    top: int
    frame_side_px: int

    def to_frame(self, found: Detections) -> Detections:
        return found.moved(self.left, self.top).scaled(self.shrink)

    def points_to_frame(self, points: Floats) -> Floats:
        return (points + (self.left, self.top)) * self.shrink

    def boxes_from_frame(self, corners: Floats) -> Floats:
        return corners / self.shrink - (self.left, self.top) * 2


def network_of(bundle: Bundle, runtime: RuntimeName) -> Network:
    if runtime == "litert":
        return LiteRtNetwork(bundle.read(TFLITE_FILE))
    return OnnxNetwork(bundle.read(ONNX_FILE))


class Detector:
    def __init__(
        self, network: Network, model: DetectorSettings, counting: CountingSettings | None = None
    ) -> None:
        self._network, self._model = network, model
        self._counting = counting or CountingSettings()
        self.threshold = self._counting.threshold or model.threshold

    @classmethod
    def load(cls, mode: ModeName, counting: CountingSettings | None = None) -> Self:
        """The detector that the settings name, by default the mode's bundled one."""
        counting = counting or CountingSettings()
        bundle = Bundle.load(counting.model or f"{mode}-detector", BUNDLE_KIND)
        network = network_of(bundle, counting.runtime)
        return cls(network, bundle.settings(DetectorSettings), counting)

    def detect(self, picture: Picture, threshold: float | None = None) -> Detections:
        """The insects in a photo, in its upright pixels."""
        view, found = self.survey(picture, self.view(picture), threshold or self.threshold)
        return view.to_frame(found)

    def view(self, picture: Picture, shrink: int | None = None) -> View:
        shrink = shrink or self._usual_shrink(picture)
        width, height = max(1, picture.width // shrink), max(1, picture.height // shrink)
        region = np.array(self._counting.region) * (width, height, width, height)
        left, top = (int(edge) for edge in np.floor(region[:2]))
        right, bottom = (int(edge) for edge in np.ceil(region[2:]))
        pixels = picture.resized(width, height)[top:bottom, left:right]
        return View(pixels, shrink, left, top, max(picture.width, picture.height))

    def survey(self, picture: Picture, view: View, threshold: float) -> tuple[View, Detections]:
        """A full pass, repeated closer up for as long as the catch is too small to see well."""
        found = self.find(view, threshold)
        while view.shrink > 1 and self._too_small(found):
            view = self.view(picture, view.shrink // 2)
            found = self.find(view, threshold)
        return view, found

    def find(
        self, view: View, threshold: float, windows: Sequence[Window] | None = None
    ) -> Detections:
        """In the view's pixels. With `windows`, only the small insects centred in them."""
        if self._model.checks_doubts:
            found = scan(self._network, view.pixels, min(threshold, doubts.LEAST_SCORE), windows)
            found = doubts.looked_at_again(self._network, view.pixels, found)
            found = doubts.distrusted_off_card(view.pixels, found)
            found = found[found.scores >= threshold]
        else:
            found = scan(self._network, view.pixels, threshold, windows)
        if windows is None:
            found = self._with_large(found, view.pixels, threshold)
        if self._model.parts_below:
            found = doubts.without_limbs(found, self._model.parts_below)
        return found[self._within_limits(found, view)]

    def _with_large(self, found: Detections, pixels: Image, threshold: float) -> Detections:
        step = 1
        while min(pixels.shape[:2]) > HANDOVER_PX * 1.5:
            pixels = resize(
                pixels, pixels.shape[1] // PYRAMID_STEP, pixels.shape[0] // PYRAMID_STEP
            )
            step *= PYRAMID_STEP
            handover_px = HANDOVER_PX * step / PYRAMID_STEP
            large = scan(self._network, pixels, max(threshold, self.threshold)).scaled(step)
            large = large[boxes.lengths(large.boxes) > handover_px]
            if len(large):
                found = _merged(found, large, handover_px)
        return found

    def _usual_shrink(self, picture: Picture) -> int:
        shrink = self._model.shrink_for(picture)
        if self._counting.px_per_mm and self._counting.min_length_mm:
            shortest_px = self._counting.min_length_mm * self._counting.px_per_mm
            shrink = min(shrink, max(1, int(shortest_px / _SHARP_LENGTH_PX)))
        return shrink

    def _too_small(self, found: Detections) -> bool:
        if self._model.min_length_share or len(found) < _ENOUGH_TO_JUDGE:
            return False
        lengths = boxes.lengths(found.boxes[found.scores >= self.threshold])
        return len(lengths) >= _ENOUGH_TO_JUDGE and bool(np.median(lengths) < _SHARP_LENGTH_PX + 2)

    def _within_limits(self, found: Detections, view: View) -> Flags:
        counting = self._counting
        shortest_px, longest_px = self._model.min_length_share * view.frame_side_px, np.inf
        if counting.px_per_mm and counting.min_length_mm is not None:
            shortest_px = counting.min_length_mm * counting.px_per_mm
        if counting.px_per_mm and counting.max_length_mm is not None:
            longest_px = counting.max_length_mm * counting.px_per_mm
        lengths = boxes.lengths(found.boxes) * view.shrink
        return (lengths >= shortest_px) & (lengths <= longest_px)


def _merged(small: Detections, large: Detections, handover_px: float) -> Detections:
    """Join two levels of the pyramid. Seen too close, a large insect falls into wings and legs."""
    inside = boxes.share_inside(small.boxes[:, None], large.boxes) > 0.75
    ratio = boxes.lengths(small.boxes)[:, None] / boxes.lengths(large.boxes)
    too_close = boxes.lengths(large.boxes) > 1.25 * handover_px
    weaker = small.scores[:, None] < large.scores
    part = inside & np.where(too_close, weaker | (ratio > 0.35), weaker & (ratio > 0.35))
    both = Detections.joined([small[~np.any(part, axis=1)], large])
    return both[distinct(both.boxes, both.scores)]

"""A user's own ONNX classifier, which looks at the crops instead of at embeddings."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct

from trapline.shared.errors import UserError
from trapline.shared.identification.encoder import best_providers, square
from trapline.shared.vision.arrays import Floats, Image
from trapline.shared.vision.runtime import onnx_session

Positive = Annotated[float, Meta(gt=0)]


class NetworkSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """How to feed it. The defaults are those of torchvision's and timm's ImageNet models."""

    side_px: Annotated[int, Meta(ge=8, le=1024)] = 224
    channels: Literal["rgb", "bgr"] = "rgb"
    layout: Literal["nchw", "nhwc"] = "nchw"
    mean: tuple[float, float, float] = (0.485, 0.456, 0.406)  # of pixels from 0 to 1
    std: tuple[Positive, Positive, Positive] = (0.229, 0.224, 0.225)


class OwnNetwork:
    def __init__(self, model: bytes, settings: NetworkSettings, labels: int, threads: int) -> None:
        self._settings = settings
        try:
            self._session = onnx_session(model, threads=threads, providers=best_providers())
            outputs = len(self._logits(np.zeros((8, 8, 3), np.uint8)))
        except Exception as error:  # ONNX Runtime's errors have no base class of their own
            raise UserError(
                f"the network does not run with these settings: {_cause(error)}"
            ) from None
        if outputs != labels:
            raise UserError(f"the network gives {outputs} scores, but there are {labels} labels")

    def evidence(self, crops: Sequence[Sequence[Image]]) -> Floats:
        """Individuals × labels: the mean logits of each individual's crops."""
        logits = np.array([np.mean([self._logits(crop) for crop in own], axis=0) for own in crops])
        finite: Floats = np.nan_to_num(logits)
        return finite

    def _logits(self, crop: Image) -> Floats:
        settings = self._settings
        pixels = square(crop, settings.side_px)[..., :: -1 if settings.channels == "rgb" else 1]
        scaled = ((pixels / 255 - settings.mean) / settings.std).astype(np.float32)
        batch = (scaled.transpose(2, 0, 1) if settings.layout == "nchw" else scaled)[None]
        scores: Floats = self._session.run(None, {self._session.get_inputs()[0].name: batch})[0]
        scores = scores.ravel()
        ends_in_softmax = scores.min() >= 0 and abs(scores.sum() - 1) < 1e-3
        return np.log(scores.clip(min=1e-12)) if ends_in_softmax else scores


def input_form(model: bytes) -> dict[str, object]:
    """The settings that the network's own input fixes."""
    try:
        shape = onnx_session(model).get_inputs()[0].shape
    except Exception as error:
        raise UserError(f"not an ONNX network that can be run: {_cause(error)}") from None
    if len(shape) != 4:
        raise UserError(f"the network must take a batch of colour pictures, but takes {shape}")
    form: dict[str, object] = {"layout": "nhwc" if shape[3] == 3 else "nchw"}
    return form | ({"side_px": shape[2]} if isinstance(shape[2], int) else {})


def _cause(error: Exception) -> str:
    return " ".join(str(error).split())[:300]

"""DINOv2 on ONNX Runtime: a picture of an insect in, an embedding out."""

from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np
import safetensors.numpy

from trapline.shared.identification.encoder_weights import EncoderSpec, read_weights
from trapline.shared.vision.arrays import Floats, Image
from trapline.shared.vision.runtime import import_onnxruntime, onnx_session

# Heads and kept embeddings name the recipe they were made by. Raise it if embeddings change.
RECIPE = 1
SIDE_PX = 224
PATCH_PX = 14
GRID = SIDE_PX // PATCH_PX
# Early layers keep the colour and texture of a wing, which the last has learnt to overlook.
POOLED_LAYERS = (3, 5, 7, 9, 12)
VIEWS = 3
MIN_CROP_PX = 4  # a thrips on a phone's photo of a card is not much more

Encode = Callable[[Sequence[Image]], Floats]

_GPU_PROVIDERS = ("CUDAExecutionProvider", "MIGraphXExecutionProvider", "DmlExecutionProvider")
_GPU_BATCH = 32
_OFF_CENTRE = np.arange(GRID, dtype=np.float32) - (GRID - 1) / 2
_CENTRALITY = np.exp(-np.add.outer(_OFF_CENTRE**2, _OFF_CENTRE**2) / (2 * 4.5**2)).ravel()


class Encoder:
    def __init__(self, spec: EncoderSpec, weights: Path, threads: int = 1) -> None:
        self.spec = spec
        tensors = safetensors.numpy.load(read_weights(spec, weights))
        for unused in ("embeddings.mask_token", "layernorm.weight", "layernorm.bias"):
            del tensors[unused]
        providers = best_providers()
        on_gpu = providers[0] in _GPU_PROVIDERS
        graph = spec.graph_file(int8=not on_gpu).read_bytes()
        self._session = onnx_session(graph, threads=threads, providers=providers, weights=tensors)
        # In int8, views of one batch would share their rounding, and so change each other.
        self._batch = _GPU_BATCH if on_gpu else 1

    def __call__(self, views: Sequence[Image]) -> Floats:
        """One row for each of these squares of SIDE_PX."""
        rows = []
        for start in range(0, len(views), self._batch):
            pixels = np.stack(views[start : start + self._batch])
            tokens, attention = self._session.run(None, {"pixels": pixels})
            rows += [pool(*view) for view in zip(tokens, attention, strict=True)]
        return np.array(rows, np.float16)


def embed(encode: Encode, crops: Sequence[Sequence[Image]]) -> Floats:
    """One row for each individual, from its best crops together."""
    views = encode([view for own in crops for view in views_of(own)])
    means: Floats = views.reshape(len(crops), VIEWS, -1).mean(axis=1, dtype=np.float32)
    return means


def embedding_width(spec: EncoderSpec) -> int:
    return spec.width * (1 + len(POOLED_LAYERS))


def best_providers() -> list[str]:
    available = import_onnxruntime().get_available_providers()
    return [*(name for name in _GPU_PROVIDERS if name in available), "CPUExecutionProvider"]


def views_of(crops: Sequence[Image]) -> list[Image]:
    """VIEWS squares of one insect: its best crops in turn, each turned on and mirrored."""
    squares = [square(crop) for crop in crops[:VIEWS]]
    return [np.rot90(squares[n % len(squares)], n)[:, :: 1 if n < 2 else -1] for n in range(VIEWS)]


def square(pixels: Image, side_px: int = SIDE_PX) -> Image:
    """Fit the picture into a square, undistorted, on the colour of its own edge."""
    scale = side_px / max(pixels.shape[:2])
    height, width = (max(1, round(side * scale)) for side in pixels.shape[:2])
    how = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    fitted = cv2.resize(pixels, (width, height), interpolation=how)
    edge = np.concatenate([fitted[0], fitted[-1], fitted[:, 0], fitted[:, -1]])
    canvas = np.full((side_px, side_px, 3), np.median(edge, axis=0), np.uint8)
    top, left = (side_px - height) // 2, (side_px - width) // 2
    canvas[top : top + height, left : left + width] = fitted
    return canvas


def pool(tokens: Floats, attention: Floats) -> Floats:
    """The class token, then each layer's mean over the patches that show the insect.

    `tokens` is layers × tokens × width; `attention` is the class token's, heads × tokens. It falls
    on a few spots of the insect, so it is spread to the patches that resemble them.
    """
    patches = tokens[:, 1:]
    looked_at = (attention[:, 1:] / attention[:, 1:].sum(axis=1, keepdims=True)).mean(axis=0)
    likeness = np.exp(8 * (patches[-1] @ patches[-1].T) / tokens.shape[2])
    likeness /= likeness.sum(axis=1, keepdims=True)
    weights = (likeness @ (likeness @ looked_at)) ** 2 * _CENTRALITY
    return np.concatenate([tokens[-1, 0], *(weights / weights.sum()) @ patches])

"""How sharp a frame is, and where the lens should stand."""

from collections.abc import Sequence

import cv2
import numpy as np
from msgspec.structs import replace

from trapline.device.hardware.camera import Camera, Lock
from trapline.shared.vision.picture import Picture

_COARSE_STEPS = 9
_FINEST_DIOPTRES = 0.25  # half of this blurs a Camera Module 3 by about a pixel
_JUDGED_WIDTH_PX = 1280
_LEAST_PEAK = 1.3  # sharpest over dullest; a blank target's noise is the same at every step
_LEAST_SHARPNESS = 0.5


def sharpness(picture: Picture) -> float:
    """The strength of the strongest edges, so that a few insects on a blank card are enough."""
    width = min(picture.width, _JUDGED_WIDTH_PX)
    pixels = picture.resized(width, round(width * picture.height / picture.width))
    grey = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY).astype(np.float32)
    edges = np.abs(cv2.Laplacian(cv2.GaussianBlur(grey, (0, 0), 1.0), cv2.CV_32F)).ravel()
    strongest = max(1, edges.size // 1000)
    return float(np.partition(edges, -strongest)[-strongest:].mean())


def sharpest_step(camera: Camera, lock: Lock, steps: Sequence[float]) -> float | None:
    """Leave the lens at the sharpest of `steps`; or, if none stands out, as `lock` has it."""
    scores = _scores(camera, lock, steps)
    best = max(scores, key=scores.__getitem__)
    judged = scores[best] >= max(_LEAST_SHARPNESS, _LEAST_PEAK * min(scores.values()))
    camera.lock(replace(lock, focus_dioptres=best) if judged else lock)
    return best if judged else None


def sweep(camera: Camera, lock: Lock, travel: tuple[float, float]) -> float | None:
    """Search the lens's whole travel, then more finely round the best step."""
    farthest, nearest = travel
    stride = (nearest - farthest) / (_COARSE_STEPS - 1)
    best = sharpest_step(camera, lock, [farthest + n * stride for n in range(_COARSE_STEPS)])
    if best is None:
        return None
    while stride > _FINEST_DIOPTRES:
        stride /= 2
        around = (best, best - stride, best + stride)
        scores = _scores(camera, lock, [step for step in around if farthest <= step <= nearest])
        best = max(scores, key=scores.__getitem__)
    camera.lock(replace(lock, focus_dioptres=best))
    return best


def _scores(camera: Camera, lock: Lock, steps: Sequence[float]) -> dict[float, float]:
    scores = {}
    for step in steps:
        camera.lock(replace(lock, focus_dioptres=step))
        scores[step] = sharpness(camera.capture().picture)
    return scores

"""The detector's peer: YOLO26n on ONNX Runtime, over overlapping tiles of 640 pixels.

Its time does not depend on its weights, so it is built untrained from its YAML. Nothing is
claimed about its accuracy, and its boxes are not even read, which flatters it.
"""

import os
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np

from trapline.shared.vision.runtime import onnx_session

TILE_PX, STEP_PX = 640, 512
MODEL = Path(os.environ.get("TRAPLINE_RUNS", Path(__file__).parents[1] / "runs")) / "yolo26n.onnx"
_EXPORT = (
    "from ultralytics import YOLO;"
    f"YOLO('yolo26n.yaml').export(format='onnx', imgsz={TILE_PX}, simplify=False)"
)


class TiledYolo:
    def __init__(self):
        if not MODEL.exists():
            MODEL.parent.mkdir(parents=True, exist_ok=True)
            offline = os.environ | {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false"}
            command = [sys.executable, "-c", _EXPORT]
            subprocess.run(command, cwd=MODEL.parent, env=offline, check=True, stdout=sys.stderr)
        self._session = onnx_session(str(MODEL))

    def one_pass(self, pixels):
        """On at most 640 × 640 pixels."""
        below, beside = TILE_PX - pixels.shape[0], TILE_PX - pixels.shape[1]
        tile = cv2.copyMakeBorder(pixels, 0, below, 0, beside, cv2.BORDER_CONSTANT)
        blob = cv2.dnn.blobFromImage(tile, 1 / 255, swapRB=True)
        return self._session.run(None, {"images": blob})

    def tiled(self, pixels):
        tops, lefts = (_starts(side) for side in pixels.shape[:2])
        return [
            self.one_pass(pixels[y : y + TILE_PX, x : x + TILE_PX]) for y in tops for x in lefts
        ]


def _starts(side_px):
    last = max(side_px - TILE_PX, 0)
    return np.minimum(np.arange(0, last + STEP_PX, STEP_PX), last)

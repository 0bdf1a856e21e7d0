"""The detector's time and memory beside tiled YOLO26n, on one core, taking turns in one run.

.venv-bench/bin/python benchmarks/detection.py DATA
"""

import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path

import cv2
import numpy as np
from yolo import TiledYolo

from trapline.models.matcher.lifting import LiftedCard
from trapline.models.public_sets import labelled
from trapline.shared.frames import Frame
from trapline.shared.pipeline import Pipeline
from trapline.shared.settings.counting import CountingSettings
from trapline.shared.vision.detector import Detector
from trapline.shared.vision.picture import EncodedPicture, Picture, resize
from trapline.shared.vision.watcher import FULL_PASS_EVERY

_PEAK_MEMORY = """
import sys
from pathlib import Path
from trapline.shared.vision.detector import Detector
from trapline.shared.vision.picture import Picture
Detector.load("sticky").detect(Picture.open(Path(sys.argv[1])))
print(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
"""


def timed(work, *arguments):
    started = time.process_time()
    work(*arguments)
    return time.process_time() - started


def decoded(content):
    return cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR)


def series_s(photo, random):
    """Each frame of a composited series in which one insect lands a frame and the light shifts."""
    card = LiftedCard.of(photo, 1)
    canvas, pipeline, seconds = card.bare.copy(), Pipeline("sticky"), []
    for insect in card.insects:
        insect.put(canvas, insect.centre)
    for number in range(FULL_PASS_EVERY + 1):
        insect = card.insects[random.integers(len(card.insects))]
        insect.put(canvas, random.uniform(0.1, 0.9, 2) * canvas.shape[1::-1], random.uniform(0, 6))
        pixels = cv2.convertScaleAbs(canvas, alpha=random.uniform(0.92, 1.05))
        now = datetime(2026, 6, 1, tzinfo=UTC) + timedelta(minutes=20 * number)
        seconds.append(timed(pipeline.process, Frame(now, Picture(pixels))))
    return seconds[1:]


def peak_mb(pixels, width, height):
    with tempfile.NamedTemporaryFile(suffix=".jpg") as file:
        cv2.imwrite(file.name, cv2.resize(pixels, (width, height)))
        return int(subprocess.check_output([sys.executable, "-c", _PEAK_MEMORY, file.name])) / 1000


def main():
    cv2.setNumThreads(1)
    photos, random = labelled(Path(sys.argv[1]), "sticky-pi/val"), np.random.default_rng(0)
    yolo, onnx = TiledYolo(), Detector.load("sticky")
    litert = Detector.load("sticky", CountingSettings(runtime="litert"))
    from_jpeg = {
        "YOLO26n on 20 tiles": lambda jpeg: yolo.tiled(decoded(jpeg)),
        "YOLO26n at our downscale, 6 tiles": lambda jpeg: yolo.tiled(
            resize(EncodedPicture(jpeg).pixels(1296), 1296, 972)
        ),
        "trapline, ONNX Runtime": lambda jpeg: onnx.detect(EncodedPicture(jpeg)),
        "trapline, LiteRT": lambda jpeg: litert.detect(EncodedPicture(jpeg)),
    }
    cold, warm, series = defaultdict(list), [], []
    for photo in photos:
        jpeg = photo.path.read_bytes()
        for name, work in from_jpeg.items():
            cold[name] += [timed(work, jpeg) for _ in range(2)]
        warm.append(timed(yolo.tiled, decoded(jpeg)))
        series += series_s(photo, random)

    def table(title, times):
        print(f"\n| {title} | ms | Times faster |\n| --- | --- | --- |")
        for name, seconds in times.items():
            print(f"| {name} | {seconds * 1000:.0f} | {next(iter(times.values())) / seconds:.1f} |")

    table("2592×1944 JPEG to boxes", {name: np.median(times) for name, times in cold.items()})
    table(
        "A decoded frame with one new insect",
        {
            "YOLO26n on 20 tiles": np.median(warm),
            "trapline, to records: median": np.median(series),
            "trapline, to records: mean, full passes included": np.mean(series),
        },
    )
    for size in ((4056, 3040), (9248, 6944)):
        print(f"\nPeak memory at {size[0]}×{size[1]}: {peak_mb(decoded(jpeg), *size):.0f} MB")


if __name__ == "__main__":
    main()

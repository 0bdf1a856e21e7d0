"""From process start to a stored, counted sticky capture, against the least that it could take.

    python benchmarks/trap_start.py [PHOTO]

The floor imports numpy, OpenCV and ONNX Runtime, and runs one cold detection. Every side is given
the same decoded frame, by a stand-in for picamera2 in the trap's case. Without PHOTO the frame is
a drawn card at 2592×1944. At a later wake only the light has changed.
"""

import os
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import cv2
import numpy as np

from trapline.shared.simulation.scenes import scene_for

ROUNDS = 9
# Each side prints the monotonic clock and its processor time when it is done. Importing trapline's
# detector is no part of the floor.
FLOOR = """
import time, numpy, cv2, onnxruntime
def now(): return numpy.array([time.monotonic(), time.process_time()])
began = now()
from trapline.shared.settings.counting import CountingSettings
from trapline.shared.vision.detector import Detector
from trapline.shared.vision.picture import Picture
settings = CountingSettings()
imports_s = now() - began
assert len(Detector.load("sticky", settings).detect(Picture(numpy.load("frame.npy"))))
print(*now() - imports_s)
"""
CAMERA = """
import time, numpy
from trapline.device.store.store import Store
def commit(*given, commit=Store.commit, **named):
    commit(*given, **named)
    if any(getattr(record, "in_view", 0) for record in given[1]):
        print(time.monotonic(), time.process_time())
Store.commit = commit
class Picamera2:
    sensor_resolution, camera_controls = (2592, 1944), {}
    def __init__(self, number): pass
    def __getattr__(self, name): return lambda *given, **named: self
    def make_array(self, name): return numpy.load("frame.npy")
    def get_metadata(self): return {"ExposureTime": 1000, "AnalogueGain": 1}
"""


def elapsed_and_processor_s(command, folder):
    environment = os.environ | {"PYTHONPATH": str(folder), "ORT_DISABLE_TELEMETRY": "1"}
    environment["OMP_NUM_THREADS"] = "1"
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # on a trap, pip has compiled everything
    began_s = time.monotonic()
    done = subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
    ended_s, processor_s = map(float, done.stdout.splitlines()[0].split())
    return ended_s - began_s, processor_s


def main():
    start = datetime(2026, 7, 1, tzinfo=UTC)
    drawn = scene_for("sticky", 0, start).render(start + timedelta(days=2))
    frame = cv2.imread(sys.argv[1]) if sys.argv[1:] else cv2.resize(drawn, (2592, 1944))
    run = [sys.executable, "-m", "trapline.cli", "run", "--once", "--data"]
    results = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "picamera2.py").write_text(CAMERA)
        (folder / "libcamera.py").write_text("ColorSpace = None")
        (folder / "trap.toml").write_text('mode = "sticky"')
        for number in range(ROUNDS + 1):
            with (folder / "frame.npy").open("wb") as file:
                np.save(file, cv2.add(frame, (number, number, number, 0)))
                os.fsync(file.fileno())  # or the trap's first flush would wait for this one
            commands = {
                "The floor": [sys.executable, "-c", FLOOR],
                "A new card's first capture": [*run, f"new-{number}"],
                "A later wake": [*run, "same"],
            }
            for label, command in commands.items():
                results.setdefault(label, []).append(elapsed_and_processor_s(command, folder))
    medians = {label: np.median(times[1:], axis=0) for label, times in results.items()}
    print("| | Elapsed | Processor time |\n| --- | --- | --- |")
    for label, spent_s in medians.items():
        ratios = spent_s / medians["The floor"]
        cells = (f"{s:.2f} s, {ratio:.2f}×" for s, ratio in zip(spent_s, ratios, strict=True))
        print(f"| {label} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()

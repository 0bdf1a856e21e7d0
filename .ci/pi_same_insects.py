"""Compare this machine's trapline with another: pi_same_insects.py FOLDER COMMAND…"""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import cv2
import numpy as np

from trapline.shared.simulation.scenes import scene_for
from trapline.shared.vision.boxes import iou

START = datetime(2026, 7, 1, 12, tzinfo=UTC)
folder, there, here = Path(sys.argv[1]), sys.argv[2:], [sys.executable, "-m", "trapline.cli"]
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # compiling is most of an emulated start


def photos(mode, hours):
    scene = scene_for(mode, 1, START)
    (folder / mode).mkdir(parents=True)
    for time in (START + timedelta(hours=hour) for hour in hours):
        cv2.imwrite(str(folder / mode / f"{time:%Y%m%d%H%M%S}.jpg"), scene.render(time))
    return sorted((folder / mode).iterdir())


def run(command, *arguments):
    return subprocess.run([*command, *arguments], check=True, stdout=subprocess.PIPE).stdout


def detect(mode, photo, runtime):
    found = []
    for command in (here, there):
        out = folder / f"{mode}.json"
        run(command, "detect", "--mode", mode, "--runtime", runtime, photo, "--out", out)
        boxes = np.array([a["bbox"] for a in json.loads(out.read_text())["annotations"]], float)
        found.append(np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]))
    worst = iou(found[0][:, None], found[1]).max(axis=1).min()
    assert len(found[0]) == len(found[1]) > 5 and worst > 0.8, found
    return f"detect {mode}, {runtime}: the same {len(found[0])} insects, IoU {worst:.2f} or more"


def count(mode):
    ours, theirs = (
        json.loads(run(command, "count", "--mode", mode, folder / mode, "--json"))
        for command in (here, there)
    )
    assert ours["individuals"] == theirs["individuals"] > 5, (ours, theirs)
    assert ours["frames_used"] == theirs["frames_used"], (ours, theirs)
    return f"count {mode}: {ours['individuals']} individuals on both"


def capture():
    config = folder / "trap.toml"
    config.write_text('mode = "sticky"\n[camera]\nkind = "simulated"\n')
    stored = json.loads(run(there, "run", "--once", "--config", config))["capture"]
    assert stored["in_view"] > 0, stored
    return f"run --once: a capture with {stored['in_view']} insects is stored"


sticky, moth = photos("sticky", (24, 25, 26)), photos("moth", (11,))
with ThreadPoolExecutor(2) as pool:
    for check in [
        pool.submit(detect, "sticky", sticky[0], "onnx"),
        pool.submit(detect, "moth", moth[0], "litert"),
        pool.submit(capture),
        pool.submit(count, "sticky"),
    ]:
        print(check.result(), flush=True)

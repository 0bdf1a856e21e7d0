"""Compare this machine's trapline with another Python's: pi_same_insects.py FOLDER PYTHON…"""

import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import cv2
import numpy as np

from trapline.shared.simulation.scenes import scene_for
from trapline.shared.vision.boxes import iou

START = datetime(2026, 7, 1, 12, tzinfo=UTC)
# Each command's output goes to a file of its name.
COMMANDS = {
    "onnx": "detect --mode sticky --runtime onnx ../sticky/20260706120000.jpg --out onnx.json",
    "litert": "detect --mode moth --runtime litert ../moth --out litert.json",
    "count": "count --mode sticky ../sticky --json",
    "run": "run --once --config ../trap.toml --data data",
}
# Importing is most of an emulated run, so each of two processes takes two commands in turn.
LANES = ("onnx", "run"), ("litert", "count")
IN_TURN = f"""
import contextlib, sys
from trapline.cli.main import main
for name in sys.argv[1:]:
    sys.argv[1:] = {COMMANDS}[name].split()
    with open(name, "w") as output, contextlib.redirect_stdout(output):
        try:
            main()
        except SystemExit as ending:
            assert not ending.code, name
"""
folder, pythons = Path(sys.argv[1]), {"there": sys.argv[2:], "here": [sys.executable]}


def results(name):
    return [json.loads((folder / side / name).read_text()) for side in pythons]


def corners(coco):
    boxes = np.array([annotation["bbox"] for annotation in coco["annotations"]], float)
    return np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])


for mode, hours in {"sticky": (120, 121, 122), "moth": (11,)}.items():
    scene = scene_for(mode, 1, START)
    (folder / mode).mkdir(parents=True)
    for time in (START + timedelta(hours=hour) for hour in hours):
        cv2.imwrite(str(folder / mode / f"{time:%Y%m%d%H%M%S}.jpg"), scene.render(time)[:512, :640])
(folder / "trap.toml").write_text('mode = "sticky"\n[camera]\nkind = "simulated"\n')

running = []
for side, python in pythons.items():
    (folder / side).mkdir()
    for lane in LANES:
        running.append(subprocess.Popen([*python, "-P", "-c", IN_TURN, *lane], cwd=folder / side))
statuses = [process.wait() for process in running]
assert not any(statuses), statuses

for runtime in ("onnx", "litert"):
    theirs, ours = map(corners, results(f"{runtime}.json"))
    worst = iou(ours[:, None], theirs).max(axis=1).min()
    assert len(ours) == len(theirs) > 5 and worst > 0.8, (ours, theirs)
    print(f"detect, {runtime}: the same {len(ours)} insects, IoU {worst:.2f} or more")
theirs, ours = results("count")
assert ours == theirs and ours["individuals"] > 5, (ours, theirs)
print(f"count: the same summary, of {ours['individuals']} individuals")
theirs, ours = (result["capture"]["in_view"] for result in results("run"))
assert ours == theirs > 0, (ours, theirs)
print(f"run --once: a capture of {ours} insects is stored on both")

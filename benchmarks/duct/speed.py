"""CPU time of a decoded 1920×1080 frame beside one YOLO26n pass. It needs `make bench-setup`.

python -m benchmarks.duct.speed
"""

import time
from collections import defaultdict

import cv2
import numpy as np
from benchmarks.yolo import TiledYolo

from trapline.shared.pipeline import Pipeline
from trapline.shared.settings.counting import CountingSettings
from trapline.shared.simulation.duct.colony import Colony
from trapline.shared.simulation.duct.rigs import Rig


def timed(work, *arguments):
    start = time.process_time()
    result = work(*arguments)
    return 1000 * (time.process_time() - start), result


def main():
    cv2.setNumThreads(1)
    yolo, ms = TiledYolo(), defaultdict(list)
    finders = "background", "detector"
    pipelines = {f: Pipeline("duct", CountingSettings(duct={"finder": f})) for f in finders}
    colony = Colony(5, Rig(width=1920, height=1080, groups_per_minute=2.5), 8)
    for number, frame in enumerate(colony.frames()):
        time_s = number / 5
        empty = not any(walk.start_s <= time_s <= walk.end_s for walk in colony.walks)
        for finder, pipeline in pipelines.items():
            taken, step = timed(pipeline.process, frame)
            if len(step.sightings.found):
                ms[f"busy frame, {finder}"].append(taken)
            elif empty and finder == "background":
                ms["idle frame"].append(taken)
        if number % 60 == 0:
            ms["YOLO26n"].append(timed(yolo.one_pass, frame.picture.resized(640, 360))[0])
    peer = np.median(ms["YOLO26n"])
    print("| | Frames | Mean ms | Median ms | 99th centile | YOLO26n over the mean |")
    print("| --- " * 6 + "|")
    for name, times in ms.items():
        figures = (f"{f:.2f}" for f in (np.mean(times), *np.percentile(times, [50, 99])))
        print(f"| {name} | {len(times)} | {' | '.join(figures)} | {peer / np.mean(times):.0f}× |")


if __name__ == "__main__":
    main()

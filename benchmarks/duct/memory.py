"""The memory of `trapline count --mode duct` over the paper's 457,000 frames, 9% of them busy.

python -m benchmarks.duct.memory [--source video|boxes] [--frames N] [--width 1920]

One drawn passage and the empty spell after it are repeated.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import cv2
import numpy as np
import psutil

from trapline.shared.simulation.duct.colony import START
from trapline.shared.simulation.duct.rigs import Rig
from trapline.shared.simulation.duct.scene import DuctScene
from trapline.shared.simulation.duct.walks import Walk

_BUSY, _CYCLE = 32, 357  # frames of one cricket, and until the next
_TIMES = [START + timedelta(seconds=number / 5) for number in range(_CYCLE)]


def one_passage(rig):
    along = np.linspace(-0.12, 1.2, 2 * _BUSY) * rig.width
    path = np.column_stack(np.broadcast_arrays(along, rig.height / 2, 0, along, 0))
    return DuctScene(0, START, rig, [Walk(1, True, rig.body_px, 2, path)])


def video(scene, cycles, folder):
    """A bare MPEG-4 stream can be lengthened by repeating its bytes."""
    file, size = folder / "duct.m4v", (scene.rig.width, scene.rig.height)
    writer = cv2.VideoWriter(str(folder / "cycle.avi"), cv2.VideoWriter_fourcc(*"mp4v"), 5, size)
    for moment in _TIMES:
        writer.write(scene.render(moment))
    writer.release()
    packets = cv2.VideoCapture(str(folder / "cycle.avi"), cv2.CAP_FFMPEG, [cv2.CAP_PROP_FORMAT, -1])
    cycle = b"".join(packets.read()[1].tobytes() for _ in _TIMES)
    with file.open("wb") as stream:
        stream.writelines([cycle] * cycles)
    return [file]


def boxes(scene, cycles, folder):
    rows = np.array(
        [
            (number, -1, *points.min(axis=0), *np.ptp(points, axis=0))
            for number, moment in enumerate(_TIMES, _CYCLE - 2 * _BUSY)
            for _, points in scene.outlines(moment)
        ]
    )
    table = np.tile(rows, (cycles, 1))
    table[:, 0] += np.repeat(np.arange(cycles) * _CYCLE, len(rows))
    np.savetxt(folder / "duct.txt", table, "%.7g", ",")
    return [folder / "duct.txt", "--detections", "--size", f"{scene.rig.width}x{scene.rig.height}"]


def watched(source):
    """The command's summary, and its resident megabytes from moment to moment."""
    command = [sys.executable, "-m", "trapline.cli", "count", "--mode", "duct", "--json"]
    process, megabytes = psutil.Popen([*command, "--fps", "5", *source], stdout=subprocess.PIPE), []
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            megabytes.append(process.memory_info().rss / 1e6)
        time.sleep(0.1)
    return json.load(process.stdout), megabytes


def main():
    sources = {"video": video, "boxes": boxes}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", choices=sources, default="video")
    parser.add_argument("--frames", type=int, default=457_000)
    parser.add_argument("--width", type=int, default=1920)
    options = parser.parse_args()
    rig = Rig(width=1920, height=1080, flicker=0, noise=0).resized(options.width)
    cycles = -(-options.frames // _CYCLE)
    with tempfile.TemporaryDirectory() as folder:
        found, megabytes = watched(sources[options.source](one_passage(rig), cycles, Path(folder)))
    peaks = " | ".join(f"{part.max():.1f}" for part in np.array_split(megabytes, 4))
    print("| Frames | Counted | Of | Peak MB, first quarter | second | third | fourth |")
    print("| --- " * 7 + "|")
    print(f"| {found['frames_used']:,} | {found['net']:,} | {cycles:,} | {peaks} |")


if __name__ == "__main__":
    main()

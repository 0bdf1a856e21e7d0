"""The pipeline's memory over the paper's 457,000 frames of 1920×1080, 9% of them busy.

python -m benchmarks.duct.memory [FRAMES]

One drawn passage is replayed between empty spells. It is kept as the strip that holds it, and the
strips' bytes are taken off the figures.
"""

import itertools
import resource
import sys
from datetime import timedelta
from pathlib import Path

import cv2
import numpy as np

from trapline.shared.frames import Frame
from trapline.shared.pipeline import Pipeline
from trapline.shared.records import Individual
from trapline.shared.simulation.duct.colony import START
from trapline.shared.simulation.duct.rigs import Rig
from trapline.shared.simulation.duct.scene import DuctScene
from trapline.shared.simulation.duct.walks import Walk
from trapline.shared.vision.picture import Picture

_STRIP = slice(340, 740)
_BUSY, _CYCLE = 32, 357  # frames of one cricket, and until the next


def resident_mb():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 1e6


def main(frames=457_000):
    cv2.setNumThreads(1)
    rig = Rig(width=1920, height=1080, flicker=0)
    along = np.linspace(-0.12, 1.2, 2 * _BUSY) * rig.width
    walk = Walk(
        1, True, rig.body_px, 1, np.column_stack(np.broadcast_arrays(along, 540, 0, along, 0))
    )
    scene = DuctScene(0, START, rig, [walk])
    pixels = scene.render(START)
    times = (START + timedelta(seconds=1 + n / 5) for n in range(_BUSY))
    strips = [scene.render(time)[_STRIP].copy() for time in times] + [pixels[_STRIP].copy()]
    del scene
    held_mb = sum(strip.nbytes for strip in strips) / 1e6

    pipeline, passages, frames = Pipeline("duct"), 0, int(frames)
    print("| Frames | Passages | Resident MB |\n| --- | --- | --- |")
    for number, phase in zip(
        range(1, frames + 1), itertools.cycle(range(-10, _CYCLE - 10)), strict=False
    ):
        if 0 <= phase <= _BUSY:
            pixels[_STRIP] = strips[phase]
        step = pipeline.process(Frame(START + timedelta(seconds=number / 5), Picture(pixels)))
        passages += sum(isinstance(record, Individual) for record in step.records)
        if number % (frames // 10) == 0:
            print(f"| {number:,} | {passages:,} | {resident_mb() - held_mb:.1f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""The duct's tracker beside ByteTrack, given true boxes at 5 fps. It needs `make bench-setup`.

python -m benchmarks.duct.tracking [DATA]
"""

import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from benchmarks.duct import walkers
from benchmarks.tracks import bytetrack, score

from trapline.shared.mot import mot_frames
from trapline.shared.results.tracks import TrackLog
from trapline.shared.series import Count


def tracked(rows, size):
    """Through the same reader and writer as `trapline count --detections`."""
    with tempfile.NamedTemporaryFile() as given, tempfile.TemporaryFile() as scratch:
        np.savetxt(given.name, rows, "%.9g", ",")
        count = Count("duct", tracks=TrackLog(scratch))
        count.add_series(mot_frames(Path(given.name), 0.2, size, datetime.now(UTC)))
        lines = b"".join(count.tracks.chunks()).decode().splitlines()
    return np.loadtxt(lines, delimiter=",")[:, :7]


def main(data="../shared/data"):
    bees = Path(data, "bee-tracks")
    scenes = {
        "BEE2420": (walkers.at_five_fps(bees / "BEE2420.txt"), (950, 548)),
        "BEE2413": (walkers.at_five_fps(bees / "BEE2413.txt"), (950, 600)),
    }
    for scene in (walkers.arena, walkers.trail):
        scenes |= {f"simulated {scene.__name__} {seed}": scene(seed) for seed in (11, 12, 13)}
    print("| Tracks | Switches | IDF1 | ByteTrack's switches | Its IDF1 |\n" + "| --- " * 5 + "|")
    for name, (rows, size) in scenes.items():
        rows = np.column_stack([rows, np.ones(len(rows))])
        scores = score(rows, tracked(rows, size)), score(rows, bytetrack(rows, frame_rate=5))
        print(f"| {name} |", *(f"{s['switches']} | {s['IDF1']:.3f} |" for s in scores), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""The duct's tracker beside ByteTrack, given true boxes at 5 fps. It needs `make bench-setup`.

python -m benchmarks.duct.tracking [DATA]
"""

import itertools
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import lap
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


def nearest(rows, gate_sizes=2.0):
    """The plain baseline: distance from where a steady velocity would have taken each track."""
    rows, tracks, next_id = rows.copy(), [], itertools.count(1)
    for frame in np.unique(rows[:, 0]):
        here = rows[:, 0] == frame
        places = (rows[here, 2:4] + rows[here, 4:6] / 2) @ [1, 1j]
        foreseen = np.array([place + step for _, place, step in tracks])
        costs = np.abs(foreseen[:, None] - places) / np.sqrt(rows[here, 4] * rows[here, 5])
        none = [-1] * len(places)
        matches = lap.lapjv(costs, extend_cost=True, cost_limit=gate_sizes)[2] if tracks else none
        tracks = [
            (next(next_id), place, 0)
            if i < 0
            else (tracks[i][0], place, 0.3 * tracks[i][2] + 0.7 * (place - tracks[i][1]))
            for place, i in zip(places, matches, strict=True)
        ]
        rows[here, 1] = [track[0] for track in tracks]
    return rows


def main(data="../shared/data"):
    bees = Path(data, "bee-tracks")
    scenes = {
        f"BEE2420 from frame {first}": (
            walkers.at_five_fps(bees / "BEE2420.txt", first),
            (950, 548),
        )
        for first in range(1, 6)
    }
    scenes["BEE2413"] = walkers.at_five_fps(bees / "BEE2413.txt"), (950, 600)
    for scene in (walkers.arena, walkers.trail):
        scenes |= {f"simulated {scene.__name__} {seed}": scene(seed) for seed in range(31, 36)}
    print("| Tracks | Switches | IDF1 | ByteTrack | Its IDF1 | Nearest | Its IDF1 |")
    print("| --- " * 7 + "|")
    for name, (rows, size) in scenes.items():
        rows = np.column_stack([rows, np.ones(len(rows))])
        results = tracked(rows, size), bytetrack(rows, frame_rate=5), nearest(rows)
        scores = [score(rows, tracks) for tracks in results]
        print(f"| {name} |", *(f"{s['switches']} | {s['IDF1']:.3f} |" for s in scores), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

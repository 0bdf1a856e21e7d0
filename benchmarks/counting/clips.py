"""Tracking on the two real moth clips, from pixels, beside ByteTrack on the same detections.

.venv-bench/bin/python benchmarks/counting/clips.py DATA
"""

import sys
import tempfile
from datetime import UTC
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))
import tracks

from trapline.models.public_sets import SCREEN_LEAST_SHARE
from trapline.shared.folders import list_photos
from trapline.shared.results.tracks import TrackLog
from trapline.shared.series import Count, photo_frames

for clip in sorted((Path(sys.argv[1]) / "moth-clips").iterdir()):
    with tempfile.TemporaryFile() as scratch:
        count = Count("moth", tracks=TrackLog(scratch))
        count.add_series(photo_frames(list_photos(clip, UTC).photos))
        rows = np.loadtxt(b"".join(count.tracks.chunks()).splitlines(), delimiter=",")[:, :7]
    truth = np.loadtxt(clip / "gt.txt", delimiter=",")
    least_px = SCREEN_LEAST_SHARE * count.captures[1].width
    print(f"{clip.name}: {len(count.individuals)} individuals")
    for name, found in {"trapline": rows, "ByteTrack": tracks.bytetrack(rows)}.items():
        scores = tracks.score(truth, found[found[:, 4:6].max(1) >= least_px])
        print(f"  {name:10}", *(f"{key} {value:.3g};" for key, value in scores.items()))

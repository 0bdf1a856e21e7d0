"""Scoring tracks with Roboflow's `trackers` (TrackEval's metrics), and its ByteTrack as the peer.

Tracks are MOT rows: frame, id, left, top, width, height, score.
"""

import tempfile
from pathlib import Path

import numpy as np
import supervision
from trackers import ByteTrackTracker
from trackers.eval import evaluate_mot_sequence

from trapline.shared.vision import boxes


def score(truth, tracks):
    """A true row with a score of 0 marks a region where a box is neither right nor wrong."""
    judged, regions = truth[truth[:, 6] != 0], truth[truth[:, 6] == 0]
    excused = np.zeros(len(tracks), bool)
    for frame in np.unique(regions[:, 0]):
        here = tracks[:, 0] == frame
        found = boxes.from_xywh(tracks[here, 2:6])[:, None]
        inside = boxes.share_inside(found, boxes.from_xywh(regions[regions[:, 0] == frame, 2:6]))
        matches = boxes.iou(found, boxes.from_xywh(judged[judged[:, 0] == frame, 2:6]))
        excused[here] = (inside >= 0.5).any(1) & ~(matches >= 0.5).any(1)
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "truth.txt"), Path(folder, "tracks.txt")
        for file, rows in zip(files, (judged, tracks[~excused]), strict=True):
            np.savetxt(file, np.column_stack([rows[:, :6], np.ones((len(rows), 2))]), "%.9g", ",")
        result = evaluate_mot_sequence(*files, ["CLEAR", "HOTA", "Identity"])
    return {
        "IDF1": result.Identity.IDF1,
        "HOTA": result.HOTA.HOTA,
        "switches": result.CLEAR.IDSW,
        "tracks": len(np.unique(tracks[~excused, 1])),
        "true tracks": len(np.unique(judged[:, 1])),
    }


def bytetrack(rows, **settings):
    """ByteTrack on the same boxes. By default it trusts each, and starts a track at once."""
    trusting = {
        "track_activation_threshold": 0.0,
        "high_conf_det_threshold": 0.0,
        "minimum_consecutive_frames": 1,
    }
    tracker, tracked = ByteTrackTracker(**trusting | settings), [np.zeros((0, 7))]
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    starts = np.searchsorted(rows[:, 0], np.arange(1, rows[-1, 0] + 2))
    for frame, here in enumerate(np.split(rows, starts)[1:-1], 1):
        given = supervision.Detections(boxes.from_xywh(here[:, 2:6]), confidence=here[:, 6])
        found = tracker.update(given)
        found = found[found.tracker_id >= 0]
        columns = [found.tracker_id + 1, found.xyxy[:, :2], boxes.sides(found.xyxy)]
        tracked.append(np.column_stack([np.full(len(found), frame), *columns, np.ones(len(found))]))
    return np.concatenate(tracked)

"""The five criteria of the published cricket counter, as a baseline.

Its input is each frame's detections as place along the duct, place across it, and whether it
looks female. Places are in duct lengths. The paper does not say in which order its detector lists
crickets, nor which jump ends a cluster: here the order is random, and the jump is a quarter of
the duct or a gap of a second.
"""

import numpy as np

CRITERIA = {
    1: "layer selection",
    2: "layer sorting",
    3: "small cluster rejection",
    4: "negative velocity rejection",
    5: "initial frames rejection",
}
_JUMP, _GAP_FRAMES = 0.25, 5


def count(frames, without=None):
    """`frames` maps a frame's number to its detections. Gives the total, females and males."""
    random, layers = np.random.default_rng(0), ([], [])
    for number, found in frames.items():
        here = [(number, *found[i]) for i in random.permutation(len(found))]
        here = (here[: 1 if without == 1 else 2] + [None, None])[:2]
        if without not in (1, 2) and _strain(layers, here[::-1]) < _strain(layers, here):
            here.reverse()
        for layer, row in zip(layers, here, strict=True):
            layer += [row] if row else []
    clusters = [cluster for layer in layers if layer for cluster in _clusters(np.array(layer))]
    if without != 3:
        # Their 15 frames is the time to cross at the 95th percentile of speed.
        speeds = np.concatenate([np.abs(np.diff(cluster[:, 1])) for cluster in clusters])
        clusters = [c for c in clusters if len(c) >= 1 / np.percentile(speeds, 95)]
    if without != 4:
        clusters = [cluster for cluster in clusters if cluster[-1, 1] > cluster[0, 1]]
    skipped = 0 if without == 5 else 3
    females = sum(2 * c[skipped:, 3].sum() > len(c) - skipped > 0 for c in clusters)
    return {"net": len(clusters), "female": int(females), "male": len(clusters) - int(females)}


def _strain(layers, rows):
    """How far these rows lie from where their layers were heading."""
    total = 0.0
    for layer, row in zip(layers, rows, strict=True):
        if row and layer and row[0] - layer[-1][0] <= _GAP_FRAMES:
            last, before = layer[-1], layer[-2:][0]
            step = last[1] - before[1] if abs(last[1] - before[1]) < _JUMP else 0
            total += np.hypot(row[1] - last[1] - step, row[2] - last[2])
        elif row:
            total += _JUMP
    return total


def _clusters(rows):
    steps = np.abs(np.diff(rows[:, :2], axis=0))
    return np.split(rows, np.flatnonzero((steps[:, 0] > _GAP_FRAMES) | (steps[:, 1] > _JUMP)) + 1)

"""Running the network over a frame of any size, a tile at a time.

Each tile is run with a halo of context, and only its own cells are read. So every cell of the
frame is read once, and an insect on a seam is seen whole by the tile that holds its centre.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from trapline.shared.vision import boxes
from trapline.shared.vision.arrays import Floats, Image, Integers
from trapline.shared.vision.detections import Detections
from trapline.shared.vision.geometry import (
    ALIGN_PX,
    LOG_SIDE_STEP,
    OFFSET_STEP,
    STRIDE_PX,
    USUAL_SIDE_PX,
)
from trapline.shared.vision.runtime import Network

TILE_PX = 1344
HALO_PX = 64
_SAME_INSECT_IOU = 0.35
_VOTING_IOU = 0.55
_NEIGHBOURS = np.mgrid[-1:2, -1:2].reshape(2, 1, 9)


class Window(NamedTuple):
    """Left and top are multiples of ALIGN_PX."""

    left: int
    top: int
    right: int
    bottom: int


def scan(
    network: Network, pixels: Image, threshold: float, windows: Sequence[Window] | None = None
) -> Detections:
    """The insects centred in `windows`, by default the whole image."""
    height, width = pixels.shape[:2]
    if windows is None:
        windows = [Window(0, 0, width, height)]
    tiles = [tile for window in windows for tile in _tiles(window)]
    found = Detections.joined([_scan_tile(network, pixels, tile, threshold) for tile in tiles])
    found = Detections(np.clip(found.boxes, 0, np.float32([width, height] * 2)), found.scores)  # type: ignore[arg-type]
    found = found[boxes.sides(found.boxes).min(1) >= 1]
    return found[distinct(found.boxes, found.scores)] if len(tiles) > 1 else found


def distinct(corners: Floats, priorities: Floats) -> Integers:
    """Of boxes that show the same insect, the one with the highest priority."""
    rectangles = np.hstack([corners[:, :2], boxes.sides(corners)])
    kept = cv2.dnn.NMSBoxes(rectangles.tolist(), priorities.tolist(), 0, _SAME_INSECT_IOU)
    return np.array(kept, np.intp)


def _tiles(window: Window) -> Iterator[Window]:
    for top, bottom in pairwise(_cuts(window.top, window.bottom)):
        for left, right in pairwise(_cuts(window.left, window.right)):
            yield Window(left, top, right, bottom)


def _cuts(start: int, end: int) -> list[int]:
    count = -(-(end - start) // TILE_PX)
    step = -(-(end - start) // (count * ALIGN_PX)) * ALIGN_PX
    return [*range(start, end, step), end]


def _scan_tile(network: Network, pixels: Image, tile: Window, threshold: float) -> Detections:
    left, top = max(tile.left - HALO_PX, 0), max(tile.top - HALO_PX, 0)
    view = pixels[top : tile.bottom + HALO_PX, left : tile.right + HALO_PX]
    below, beside = -view.shape[0] % ALIGN_PX, -view.shape[1] % ALIGN_PX
    maps = network(cv2.copyMakeBorder(view, 0, below, 0, beside, cv2.BORDER_REPLICATE))
    rows, columns = np.nonzero(maps[..., 0] >= np.log(threshold / (1 - threshold)))
    x, y = columns * STRIDE_PX + left, rows * STRIDE_PX + top
    own = (x >= tile.left) & (x < tile.right) & (y >= tile.top) & (y < tile.bottom)
    if not own.any():
        return Detections.none()
    rows, columns = rows[own], columns[own]
    corners, scores = _read_cells(maps, rows, columns)
    kept = distinct(corners, scores)
    # Neighbouring cells that agree with the winner vote on its box, which steadies it.
    near_rows = np.clip(rows[kept, None] + _NEIGHBOURS[0], 0, maps.shape[0] - 1)
    near_columns = np.clip(columns[kept, None] + _NEIGHBOURS[1], 0, maps.shape[1] - 1)
    offers, votes = _read_cells(maps, near_rows, near_columns)
    votes = votes**2 * (boxes.iou(corners[kept, None], offers) > _VOTING_IOU)
    voted = (offers * votes[..., None]).sum(1) / votes.sum(1)[:, None]
    return Detections(voted.astype(np.float32), scores[kept]).moved(left, top)


def _read_cells(maps: Floats, rows: Integers, columns: Integers) -> tuple[Floats, Floats]:
    cells = maps[rows, columns]
    sides = USUAL_SIDE_PX * np.exp(cells[..., 3:] * LOG_SIDE_STEP)
    centres = (np.stack([columns, rows], -1) + 0.5) * STRIDE_PX + cells[
        ..., 1:3
    ] * OFFSET_STEP * sides
    corners = np.concatenate([centres - sides / 2, centres + sides / 2], -1)
    return corners, 1 / (1 + np.exp(-cells[..., 0]))

"""Every box of every track as MOT text. They wait on disk, since a later merge renames them."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from trapline.shared.frames import Sightings
from trapline.shared.vision import boxes

_COLUMNS = 7
_ROWS_AT_ONCE = 20_000
_LINE = "%d,%d,%.1f,%.1f,%.1f,%.1f,%.2f,-1,-1,-1\n"


class TrackLog:
    def __init__(self, scratch: BinaryIO) -> None:
        self._scratch = scratch
        self._merged: dict[int, int] = {}

    def add(self, frame_number: int, sightings: Sightings) -> None:
        self._merged |= sightings.merged
        if count := len(sightings.found):
            corners = sightings.found.boxes
            columns = [sightings.track_ids, corners[:, :2], boxes.sides(corners)]
            rows = np.column_stack([np.full(count, frame_number), *columns, sightings.found.scores])
            self._scratch.write(rows.astype(np.float64).tobytes())

    def chunks(self) -> Iterator[bytes]:
        self._scratch.seek(0)
        while content := self._scratch.read(_ROWS_AT_ONCE * _COLUMNS * 8):
            rows = np.frombuffer(content).reshape(-1, _COLUMNS).copy()
            ids, places = np.unique(rows[:, 1].astype(int), return_inverse=True)
            rows[:, 1] = np.array([self._final(number) for number in ids.tolist()])[places]
            yield (_LINE * len(rows) % tuple(rows.ravel().tolist())).encode()

    def _final(self, number: int) -> int:
        while number in self._merged:
            number = self._merged[number]
        return number

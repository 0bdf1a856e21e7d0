"""When each part of the frame last changed, which dates an insect that was found late."""

import numpy as np
from msgspec import Struct

from trapline.shared.vision import boxes
from trapline.shared.vision.arrays import Floats, Image
from trapline.shared.vision.change import CELL_PX, slid
from trapline.shared.vision.watcher import Sight


class LastChanges(Struct):
    captures: Image  # for each cell of the view
    times: dict[int, float]  # of those captures
    lag: tuple[float, float] = (0.0, 0.0)  # how far the view has slid, below a whole cell

    @classmethod
    def none(cls) -> "LastChanges":
        return cls(np.zeros((0, 0), np.int32), {})

    def note(self, sight: Sight, capture: int, time: float) -> None:
        if sight.view is None or sight.glance is None:
            return
        self.times[capture] = time
        if sight.changed is None or sight.changed.shape != self.captures.shape:
            cells = [-(-side // 4) for side in sight.glance.relief.shape]
            self.captures = np.full(cells, capture, np.int32)
        else:
            lag = np.add(self.lag, np.divide(sight.slide, CELL_PX * sight.view.shrink))
            whole = np.round(lag)
            self.lag = float(lag[0] - whole[0]), float(lag[1] - whole[1])
            if whole.any():
                self.captures = slid(
                    self.captures.astype(np.float64), whole[0], whole[1], capture
                ).astype(np.int32)
            self.captures[sight.changed > 0] = capture
        if len(self.times) > 64 and capture % 64 == 0:
            self.times = {
                number: self.times[number] for number in np.unique(self.captures).tolist()
            }

    def arrival(self, sight: Sight, box: Floats) -> tuple[int, float] | None:
        """The capture, and its time, since which the middle of this box has looked as it does."""
        if sight.view is None:
            return None
        box = sight.view.boxes_from_frame(box)
        middle = boxes.centres(box) + np.outer([-0.25, 0.25], boxes.sides(box))
        (left, top), (right, bottom) = np.maximum(middle // CELL_PX, 0).astype(int)
        cells = self.captures[top : bottom + 1, left : right + 1]
        return (int(cells.max()), self.times[int(cells.max())]) if cells.size else None

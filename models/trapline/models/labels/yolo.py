"""YOLO text: a line for each insect, with its class and then a box or an outline in shares."""

from pathlib import Path

import numpy as np

from trapline.models.labels.photo import Label
from trapline.shared.errors import UserError

_SLACK = 0.1  # tools let boxes overhang the frame a little


def read_yolo(path: Path, text: str, width: int, height: int) -> list[Label]:
    labels = []
    for number, line in enumerate(text.splitlines(), 1):
        if not line.strip():
            continue
        try:
            values = np.array(line.split()[1:], np.float32)
        except ValueError:
            values = np.zeros(0, np.float32)
        is_box = len(values) in (4, 5)  # a fifth is a detector's score
        if not (is_box or (len(values) >= 6 and len(values) % 2 == 0)):
            raise UserError(
                f"{path}, line {number}: expected a class, then centre x, centre y, width and"
                " height, with spaces between them and a point before decimals"
            )
        if not (np.abs(values - 0.5) <= 0.5 + _SLACK).all():
            raise UserError(f"{path}, line {number}: YOLO's numbers are shares from 0 to 1")
        points = values[: len(values) // 2 * 2].reshape(-1, 2) * np.array([width, height])
        if is_box:
            labels.append(Label.of_box(*points[0] - points[1] / 2, *points[0] + points[1] / 2))
        else:
            labels.append(Label(points, outlined=len(points) > 4))
    return labels

"""Another detector's boxes, read from MOT text: frame, id, left, top, width, height, score."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from operator import itemgetter
from pathlib import Path

import numpy as np

from trapline.shared.errors import UserError
from trapline.shared.frames import Frame, Given
from trapline.shared.vision import boxes
from trapline.shared.vision.detections import Detections

MAX_FRAME = 10_000_000  # three weeks at five frames a second
MAX_BOXES_A_FRAME = 5000
MAX_UNSORTED_ROWS = 5_000_000  # these must be held in memory
_MAX_LINE = 10_000
_MAX_HEADINGS = 10  # lines of titles and column names
_MAX_PIXELS = 1e6
_NUMBER = re.compile(r"[-+]?\d+([.,]\d*)?")

Row = tuple[float, float, float, float, float, float]  # frame, left, top, width, height, score


def mot_frames(
    path: Path, interval_s: float, size: tuple[int, int], start: datetime
) -> Iterator[Frame]:
    """Every frame up to the last that has a box. Ids are ignored, as are rows that score 0.

    A file is checked to its end first, and is streamed unless it is out of order, as ground truth
    often is. A pipe can be read only once, so it must be in the order of its frames.
    """
    rows: Iterable[Row] = _rows(path, size)
    if path.is_file():
        in_order = all(a[0] <= b[0] for a, b in itertools.pairwise(rows))
        rows = _rows(path, size) if in_order else _sorted(path, size)
    by_frame = itertools.chain(_by_frame(rows, path), [Detections.none()])
    for index, (found, upcoming) in enumerate(itertools.pairwise(by_frame)):
        given = Given(found, *size, upcoming)
        yield Frame(_time(start, index * interval_s), None, "undated", given=given)


def _by_frame(rows: Iterable[Row], path: Path) -> Iterator[Detections]:
    due = None
    for number, group in itertools.groupby(rows, itemgetter(0)):
        due = min(number, 1) if due is None else due  # some tools count from 0
        if number < due:
            raise UserError(f"{path}: frame {number:.0f} is out of order; sort it, or give a file")
        table = np.array(list(itertools.islice(group, MAX_BOXES_A_FRAME + 1)), np.float32)
        if len(table) > MAX_BOXES_A_FRAME:
            raise UserError(f"{path}: frame {number:.0f} has over {MAX_BOXES_A_FRAME:,} boxes")
        table = table[table[:, 3:].min(axis=1) > 0]
        yield from itertools.repeat(Detections.none(), int(number - due))
        yield Detections(boxes.from_xywh(table[:, 1:5]), table[:, 5])
        due = number + 1


def _time(start: datetime, seconds: float) -> datetime:
    try:
        return start + timedelta(seconds=seconds)
    except OverflowError:
        raise UserError("at this rate the frames span thousands of years") from None


def _sorted(path: Path, size: tuple[int, int]) -> Iterator[Row]:
    rows = itertools.islice(_rows(path, size), MAX_UNSORTED_ROWS + 1)
    table = np.fromiter(rows, np.dtype((np.float32, 6)))
    if len(table) > MAX_UNSORTED_ROWS:
        raise UserError(f"{path} has over {MAX_UNSORTED_ROWS:,} rows: sort it by frame first")
    return (table[index].tolist() for index in np.argsort(table[:, 0], kind="stable"))


def _rows(path: Path, size: tuple[int, int]) -> Iterator[Row]:
    headings = rows = outside = tiny = 0
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(iter(lambda: file.readline(_MAX_LINE), ""), 1):
            cells = _cells(line)
            if not any(cells) or cells[0].startswith("#"):
                continue
            if "\0" in line or len(line) == _MAX_LINE:
                raise UserError(f"{path} is not MOT text in UTF-8")
            if not rows and headings < _MAX_HEADINGS and not _NUMBER.fullmatch(cells[0]):
                headings += 1
                continue
            row = _parsed(cells, f"{path}, line {number}")
            rows += 1
            outside += row[1] > size[0] or row[2] > size[1]
            tiny += max(row[3], row[4]) <= 1
            yield row
    if headings and not rows:
        raise UserError(f"{path} is not MOT text: no line begins with a frame's number")
    if rows and tiny == rows:
        raise UserError(f"{path}: its boxes must be in pixels, not in shares of the frame")
    if outside > 0.02 * rows + 2:
        raise UserError(f"{path}: {outside:,} boxes lie beyond {size[0]}x{size[1]}; check --size")


def _cells(line: str) -> list[str]:
    line = line.strip().replace('"', "")
    if ";" in line or "\t" in line:  # then a comma can only be a decimal mark
        return [cell.strip() for cell in re.split("[;\t]", line.replace(",", "."))]
    return line.split(",") if "," in line else line.split()


def _parsed(cells: list[str], where: str) -> Row:
    try:
        frame, left, top, width, height = (float(cells[column]) for column in (0, 2, 3, 4, 5))
        score = float(cells[6]) if len(cells) > 6 and cells[6].strip() else 1.0
    except (ValueError, IndexError):
        raise UserError(f"{where}: expected frame, id, left, top, width, height") from None
    if not (frame.is_integer() and 0 <= frame <= MAX_FRAME):
        raise UserError(f"{where}: the frame must be a whole number up to {MAX_FRAME:,}")
    sane = abs(left) + abs(top) + width + height < _MAX_PIXELS and math.isfinite(score)
    if not (sane and width >= 0 and height >= 0):
        raise UserError(f"{where}: this is not a box in pixels")
    return frame, left, top, width, height, 1.0 if score < 0 else min(score, 1.0)

"""CSV that opens cleanly in Excel and R, and in which no cell runs as a formula."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

_ROWS_AT_ONCE = 500
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")  # noqa: RUF001


def inert(cell: object) -> object:
    """Text that a spreadsheet would run gets an apostrophe in front. Numbers stay numbers."""
    if isinstance(cell, str) and (
        cell.lstrip().startswith(_FORMULA_STARTS) or cell.startswith(("\t", "\r"))
    ):
        return f"'{cell}"
    return cell


def csv_chunks(header: Sequence[str], rows: Iterable[Iterable[object]]) -> Iterator[bytes]:
    """The file, a piece at a time. None is an empty cell."""
    yield "\ufeff".encode() + _lines([header])  # without the mark, Excel does not read UTF-8
    left = map(tuple, rows)
    while batch := list(islice(left, _ROWS_AT_ONCE)):
        yield _lines(batch)


def _lines(rows: Sequence[Sequence[object]]) -> bytes:
    # Most cells repeat, and hardly any needs its apostrophe.
    safe = all(inert(cell) is cell for cell in set(chain.from_iterable(rows)))
    text = io.StringIO()
    csv.writer(text).writerows(rows if safe else (map(inert, row) for row in rows))
    return text.getvalue().encode()

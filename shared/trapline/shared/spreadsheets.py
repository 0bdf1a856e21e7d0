"""CSV that opens cleanly in Excel and R, and in which no cell runs as a formula."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence

_CHUNK_BYTES = 2**16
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
    text = io.StringIO()
    text.write("\ufeff")  # without the mark, Excel does not read the file as UTF-8
    writer = csv.writer(text)
    writer.writerow(map(inert, header))
    for row in rows:
        writer.writerow(map(inert, row))
        if text.tell() >= _CHUNK_BYTES:
            yield text.getvalue().encode()
            text.seek(0)
            text.truncate()
    yield text.getvalue().encode()

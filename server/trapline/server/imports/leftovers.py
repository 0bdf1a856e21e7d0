"""Deleting the files of an import that has been undone."""

from collections.abc import Iterable, Iterator

from sqlmodel import Session, select

from trapline.server.context import Server
from trapline.server.database import all_tables
from trapline.server.imports.tables import Counting, ImportedCrop, ImportedPhoto
from trapline.server.tables import IndividualRow, unpack_individual

_ROWS_AT_ONCE = 5000


def files_of(session: Session, series_id: int) -> set[str]:
    photos = select(ImportedPhoto.frame_sha256, ImportedPhoto.preview_sha256)
    queries = photos, select(ImportedCrop.sha256), select(Counting.model_sha256)
    rows = (
        row for query in queries for row in session.execute(query.filter_by(series_id=series_id))
    )
    return {sha256 for row in rows for sha256 in row if sha256}


def discard(server: Server, hashes: Iterable[str]) -> None:
    """Files are kept by their content, so one that another record also names must stay."""
    if doomed := set(hashes):
        with server.database.read() as session:
            doomed.difference_update(_named(session))
        for sha256 in doomed:
            server.images.delete(sha256)


def _named(session: Session) -> Iterator[str]:
    streamed = {"yield_per": _ROWS_AT_ONCE}
    for table in all_tables():
        for column in (column for column in table.c if column.name.endswith("sha256")):
            named = select(column).where(column.is_not(None))
            yield from session.exec(named, execution_options=streamed)
    for packed in session.exec(select(IndividualRow.packed), execution_options=streamed):
        yield from (crop.sha256 for crop in unpack_individual(packed).crops)

"""One way in for the command line and the dashboard."""

from collections.abc import Generator

from sqlmodel import Session

from trapline.server.context import Server
from trapline.server.exports.camtrap import camtrap_package
from trapline.server.exports.coco import coco_file
from trapline.server.exports.darwin_core import darwin_core_archive
from trapline.server.exports.options import ExportOptions
from trapline.server.exports.source import Source
from trapline.server.exports.table import table_file
from trapline.server.exports.training import training_set

_WRITERS = {
    "csv": table_file,
    "camtrap-dp": camtrap_package,
    "dwca": darwin_core_archive,
    "coco": coco_file,
}


def export_chunks(server: Server, options: ExportOptions) -> Generator[bytes, None, None]:
    """The file, a piece at a time. A `UserError` comes before the first piece or not at all."""
    with server.database.snapshot() as connection, Session(connection) as session:
        source = Source(session, options, server.clock())
        if options.frames:
            yield from training_set(source, server.images)
        else:
            yield from _WRITERS[options.format](source)


def suffix_of(options: ExportOptions) -> str:
    return (
        ".zip" if options.frames else {"csv": ".csv", "coco": ".json"}.get(options.format, ".zip")
    )

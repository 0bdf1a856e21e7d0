"""Downloads of the whole record."""

from collections.abc import AsyncIterator, Generator
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse
from starlette.concurrency import iterate_in_threadpool

from trapline.server.exports.export import export_chunks, suffix_of
from trapline.server.exports.options import ExportOptions
from trapline.server.web.dependencies import Now, TheServer

router = APIRouter(tags=["Export"])

_MEDIA_TYPES = {".csv": "text/csv", ".json": "application/json", ".zip": "application/zip"}


@router.get(
    "/export",
    response_class=StreamingResponse,
    responses={200: {"content": {kind: {} for kind in _MEDIA_TYPES.values()}}},
)
def export(
    server: TheServer, now: Now, options: Annotated[ExportOptions, Query()]
) -> StreamingResponse:
    """One record for each individual, with effort and true zeros, streamed as it is made."""
    chunks = export_chunks(server, options)
    first = next(chunks)  # so that a refusal is an error, not a broken download
    suffix = suffix_of(options)
    disposition = f'attachment; filename="trapline-{options.format}-{now:%Y-%m-%d}{suffix}"'
    return StreamingResponse(
        _closing(first, chunks),
        media_type=_MEDIA_TYPES[suffix],
        headers={"content-disposition": disposition},
    )


async def _closing(first: bytes, rest: Generator[bytes, None, None]) -> AsyncIterator[bytes]:
    """A download that is given up must end its transaction too."""
    try:
        yield first
        async for chunk in iterate_in_threadpool(rest):
            yield chunk
    finally:
        rest.close()

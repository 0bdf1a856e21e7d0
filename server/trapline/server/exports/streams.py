"""Files and zips that are written as they are sent."""

import io
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, tzinfo

import msgspec

from trapline.shared.spreadsheets import csv_chunks

_CHUNK_BYTES = 2**16


class _Pipe(io.RawIOBase):
    """Unseekable, so that zipfile puts each size after its file."""

    def __init__(self) -> None:
        self.held = bytearray()

    def write(self, content: bytes) -> int:  # type: ignore[override]
        self.held += content
        return len(content)

    def drain(self) -> bytes:
        content, self.held = bytes(self.held), bytearray()
        return content


def zip_chunks(files: Iterable[tuple[str, Iterable[bytes]]], now: datetime) -> Iterator[bytes]:
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w") as archive:
        for name, chunks in files:
            entry = zipfile.ZipInfo(name, now.timetuple()[:6])
            entry.external_attr = 0o644 << 16
            if not name.endswith(".jpg"):
                entry.compress_type = zipfile.ZIP_DEFLATED
            with archive.open(entry, "w", force_zip64=True) as file:
                for chunk in chunks:
                    file.write(chunk)
                    if len(pipe.held) >= _CHUNK_BYTES:
                        yield pipe.drain()
    yield pipe.drain()


def table_chunks(columns: Sequence[str], rows: Iterable[dict[str, object]]) -> Iterator[bytes]:
    """CSV for a standard's archive, which has no byte order mark. Absent keys are empty cells."""
    chunks = csv_chunks(columns, (map(row.get, columns) for row in rows))
    yield next(chunks).removeprefix("\ufeff".encode())
    yield from chunks


def json_chunks(members: dict[str, object]) -> Iterator[bytes]:
    """A JSON object. A member that is an iterator becomes an array, read when its turn comes."""
    held = bytearray()
    for place, (key, value) in enumerate(members.items()):
        held += (b",\n" if place else b"{") + msgspec.json.encode(key) + b":"
        if not isinstance(value, Iterator):
            held += msgspec.json.encode(value)
            continue
        held += b"["
        for index, item in enumerate(value):
            held += (b",\n" if index else b"\n") + msgspec.json.encode(item)
            if len(held) >= _CHUNK_BYTES:
                yield bytes(held)
                held.clear()
        held += b"]"
    yield bytes(held + b"}\n")


def utc_text(time: datetime) -> str:
    """2026-06-30T22:00:00Z, which every format here accepts."""
    return clock_text(time, UTC) + "Z"


def clock_text(time: datetime, zone: tzinfo) -> str:
    text: str = msgspec.to_builtins(time.astimezone(zone))  # ten times as quick as isoformat
    return text[:19]

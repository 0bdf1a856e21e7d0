"""Reads a Darwin Core Archive a row at a time from its zip: they run to many gigabytes."""

import csv
import io
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree

from trapline.shared.errors import UserError

MAX_ROW_CHARACTERS = 2**24
_MAX_DESCRIPTOR_BYTES = 2**22


def read_rows(path: Path, row_type: str, terms: Sequence[str]) -> Iterator[list[str]]:
    """Each row of the "Occurrence" or "Multimedia" table: its occurrence's id, then `terms`.

    Terms are short names, such as "lifeStage". One that the table lacks is empty.
    """
    try:
        with zipfile.ZipFile(path) as archive:
            table = _table(archive, row_type, path.name)
            key = table.find("{*}id" if row_type == "Occurrence" else "{*}coreid")
            fields = {f.get("term", "").rpartition("/")[2]: f for f in table.iterfind("{*}field")}
            columns = [_column(key), *(_column(fields.get(term)) for term in terms)]
            for location in table.iterfind("{*}files/{*}location"):
                for row in _cells(archive, (location.text or "").strip(), table):
                    yield [
                        (row[index].strip() if 0 <= index < len(row) else "") or default
                        for index, default in columns
                    ]
    except (
        zipfile.BadZipFile,
        zlib.error,
        ElementTree.ParseError,
        csv.Error,
        EOFError,
        LookupError,
        ValueError,
    ) as error:
        raise UserError(f"{path.name} is not a whole Darwin Core Archive: {error}") from None


def _table(archive: zipfile.ZipFile, row_type: str, source: str) -> ElementTree.Element:
    if "meta.xml" not in archive.namelist():
        raise UserError(f"{source} has no meta.xml: download a 'Darwin Core Archive', not 'Simple'")
    with archive.open("meta.xml") as descriptor:
        tables = ElementTree.fromstring(descriptor.read(_MAX_DESCRIPTOR_BYTES))
    # GBIF repeats the occurrences as an extension, as they were before it interpreted them.
    for table in tables.iterfind("{*}core" if row_type == "Occurrence" else "{*}extension"):
        if table.get("rowType", "").endswith(f"/{row_type}"):
            return table
    raise UserError(f"{source} has no {row_type} table")


def _column(field: ElementTree.Element | None) -> tuple[int, str]:
    return (-1, "") if field is None else (int(field.get("index", -1)), field.get("default", ""))


def _cells(archive: zipfile.ZipFile, name: str, table: ElementTree.Element) -> Iterator[list[str]]:
    separator = table.get("fieldsTerminatedBy", ",").replace("\\t", "\t")
    quote = table.get("fieldsEnclosedBy", '"')
    encoding = table.get("encoding", "UTF-8")
    with io.TextIOWrapper(archive.open(name), encoding, "replace", newline="\n") as text:
        lines = _lines(text)
        for _ in zip(range(int(table.get("ignoreHeaderLines", 0))), lines, strict=False):
            pass
        if quote:
            yield from csv.reader(lines, delimiter=separator[:1], quotechar=quote[0])
        else:  # as GBIF writes it, where a quote or a carriage return is plain text
            yield from (line.split(separator) for line in lines)


def _lines(text: io.TextIOBase) -> Iterator[str]:
    while line := text.readline(MAX_ROW_CHARACTERS):
        if len(line) == MAX_ROW_CHARACTERS:
            raise ValueError(f"a row is longer than {MAX_ROW_CHARACTERS:,} characters")
        yield line

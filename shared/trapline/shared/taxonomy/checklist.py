"""A region's list of species, as people save it: a table, or one name a line."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from trapline.shared.errors import UserError
from trapline.shared.taxonomy.names import canonical_name, canonical_names
from trapline.shared.taxonomy.tree import Rank, Taxon, Taxonomy, taxon_from

MAX_BYTES = 32 * 2**20  # about 250,000 species with their lineages
_HEADER_WITHIN_ROWS = 30
# Each column's headings, the preferred one first, in lower case and with letters only.
_HEADINGS = {
    "name": "searchspecies scientificname speciesname species taxonname taxon latinname "
    "canonicalname binomial name",
    "accepted": "gbifspecies acceptedname acceptedscientificname acceptednameusage accepted",
    "key": "acceptedtaxonkey specieskey taxonkey gbifkey usagekey",
    "epithet": "specificepithet epithet",
    "genus": "genus",
    "family": "family",
    "order": "order",
    "class": "class",
    "status": "status taxonomicstatus",
    "match": "matchtype",
}
_TITLE = re.compile(r"^#|\b((check)?list|species|moths?|insects?|of the)\b", re.IGNORECASE)
_ABSENT = {"notavail", "na", "n/a", "#n/a", "nan", "null", "-"}
_DOUBTS = {
    "doubtful": "GBIF marks the name as doubtful",
    "fuzzy": "matched to a name that is spelt differently",
    "variant": "matched to a name that is spelt differently",
    "higherrank": "matched only to a higher rank",
    "none": "not known to GBIF",
}


@dataclass(frozen=True)
class Entry:
    written: str  # as it stands in the file
    name: str  # without authors
    taxon: Taxon  # the accepted one, where the file gives it
    doubt: str = ""


@dataclass(frozen=True)
class Checklist:
    entries: tuple[Entry, ...]
    unread: tuple[str, ...] = ()  # rows that hold text but no name, each with its line number

    def taxonomy(self) -> Taxonomy:
        """The listed taxa with their ancestors and synonyms; `name in` it is the site's mask."""
        synonyms = {entry.name: entry.taxon.name for entry in self.entries}
        return Taxonomy((entry.taxon for entry in self.entries), synonyms)


def doubt_about(status: str, match_type: str) -> str:
    """Why a person should look at a GBIF match, or ''."""
    return _DOUBTS.get(match_type.lower()) or _DOUBTS.get(status.lower(), "")


def read_checklist(path: Path) -> Checklist:
    with path.open("rb") as file:
        return parse_checklist(file.read(MAX_BYTES + 1), path.name)


def parse_checklist(content: bytes, source: str) -> Checklist:
    if len(content) > MAX_BYTES:
        raise UserError(f"{source}: a checklist may be at most {MAX_BYTES // 2**20} MB")
    # Scientific names are ASCII, so only authors, which are dropped, can be garbled here.
    text = content.decode("utf-8-sig", errors="replace")
    if "\0" in text:
        raise UserError(f"{source}: this is not UTF-8 text; save the sheet as 'CSV UTF-8'")
    entries, unread = [], []
    for line, cells in _records(text, source):
        found = _entries(cells)
        entries += found
        if not found:
            unread.append(f"line {line}: {' '.join(filter(None, cells.values()))[:80]}")
    if not any(entry.taxon.rank == "species" for entry in entries):
        raise UserError(
            f"{source}: found no species; give one scientific name a line, "
            "or a table with a column headed 'species' or 'scientific name'"
        )
    return Checklist(tuple(entries), tuple(unread))


def _records(text: str, source: str) -> Iterator[tuple[int, dict[str, str]]]:
    """The rows below the header by column, or the names in a list that has no header."""
    try:
        # The right separator is the one under which most headings are recognised.
        separator = max(",;\t|", key=lambda candidate: len(_header(text, candidate)[1]))
        header_line, columns = _header(text, separator)
        if not columns:
            separator = max(",;\t|", key=text.count)
            header_line, columns = _without_header(text, separator)
        headings = None
        for line, row in _rows(text, separator):
            if line == header_line:
                headings = row
            elif line > header_line and row != headings:  # pasted sheets repeat their header
                cells = {name: row[at] for name, at in columns.items() if at < len(row)}
                cells = {k: cell for k, cell in cells.items() if cell.lower() not in _ABSENT}
                if any(cells.values()):
                    yield line, cells
    except csv.Error as error:
        raise UserError(f"{source}: not a readable table: {error}") from None


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    for row in reader:
        if any(cells := [" ".join(cell.split()) for cell in row]):
            yield reader.line_num, cells


def _header(text: str, separator: str) -> tuple[int, dict[str, int]]:
    """The line that names most columns, and where they are. A title may stand above it."""
    best: tuple[int, dict[str, int]] = (0, {})
    for line, row in islice(_rows(text, separator), _HEADER_WITHIN_ROWS):
        headings = list(map(_heading, row))
        columns = {}
        for column, spellings in _HEADINGS.items():
            if heading := next((h for h in spellings.split() if h in headings), None):
                columns[column] = headings.index(heading)
        if columns.keys() & {"name", "accepted", "epithet"} and len(columns) > len(best[1]):
            best = (line, columns)
    return best


def _heading(cell: str) -> str:
    return re.sub("[^a-z]", "", cell.lower())


def _without_header(text: str, separator: str) -> tuple[int, dict[str, int]]:
    """The line where a title ends, if there is one, and the column that holds most names."""
    rows = list(islice(_rows(text, separator), _HEADER_WITHIN_ROWS))
    known = " ".join(_HEADINGS.values()).split()
    rows = [(line, row) for line, row in rows if not set(known) & set(map(_heading, row))]
    names = Counter(
        at for _, row in rows for at, cell in enumerate(row) if " " in canonical_name(cell)
    )
    if not names:
        return 0, {"name": 0}
    # Any two words look like a species, so a title is known by its wording.
    first = next((line for line, row in rows if not _TITLE.search(" ".join(row))), rows[-1][0] + 1)
    return first - 1, {"name": names.most_common(1)[0][0]}


def _entries(cells: dict[str, str]) -> list[Entry]:
    genus = canonical_name(cells.get("genus", ""))
    written = cells.get("name") or cells.get("epithet") or cells.get("accepted") or genus
    first_word = canonical_name(written).partition(" ")[0]
    if genus and first_word != genus and " " not in canonical_name(written):
        written = f"{genus} {written}"  # the species column holds only the epithet
    names = canonical_names(written)
    accepted = canonical_name(cells.get("accepted", "")) if len(names) == 1 else ""
    digits = re.sub(r"[.,]0$|[\s,.'’]", "", cells.get("key", ""))
    key = int(digits) if digits.isdecimal() and len(digits) < 12 and len(names) == 1 else None
    doubt = doubt_about(cells.get("status", ""), cells.get("match", ""))

    entries = []
    for name in names:
        lineage = _lineage(accepted or name, cells)
        if genus and genus not in (first_word, lineage.get("genus")):
            lineage.pop("family", None)  # it is the family of some other genus
        entries.append(Entry(written, name, taxon_from(lineage, key), doubt))
    return entries


def _lineage(name: str, cells: dict[str, str]) -> dict[Rank, str]:
    above: tuple[Rank, ...] = ("class", "order", "family")
    lineage = {rank: canonical_name(cells.get(rank, "")) for rank in above}
    if " " in name:
        return lineage | {"genus": name.partition(" ")[0], "species": name}
    if name in lineage.values():
        return lineage
    return lineage | {"family" if name.endswith("idae") else "genus": name}

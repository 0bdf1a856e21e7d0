"""Builds a region's data set: class folders for `train classifier`, with the lists behind them."""

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from trapline.models.region import gbif
from trapline.models.region.candidates import find_candidates
from trapline.models.region.fetching import Fetcher
from trapline.models.region.ledger import KEPT, Ledger
from trapline.models.region.licences import licence_of
from trapline.models.region.photos import fill_folder
from trapline.shared.errors import UserError
from trapline.shared.files import write_atomically
from trapline.shared.spreadsheets import csv_chunks
from trapline.shared.taxonomy.checklist import Checklist, Entry
from trapline.shared.taxonomy.tree import Rank, Taxonomy

# Wraps the items of a long step, given what the step is.
Progress = Callable[[Sequence[Any], str], Iterable[Any]]
_ABOVE: tuple[Rank, ...] = ("genus", "family", "order", "class")


@dataclass(frozen=True)
class Names:
    used: list[Entry]
    doubtful: list[Entry]  # some are used all the same

    @property
    def taxonomy(self) -> Taxonomy:
        return Checklist(tuple(self.used)).taxonomy()

    @property
    def species(self) -> list[str]:
        return sorted({entry.taxon.name for entry in self.used})


@dataclass(frozen=True)
class Photos:
    by_species: dict[str, int] = field(default_factory=dict)
    dropped: dict[str, int] = field(default_factory=dict)  # by reason
    to_retry: dict[str, int] = field(default_factory=dict)  # by cause


def resolve_names(
    checklist: Checklist, resolve: Callable[[Entry], Entry], refresh: bool, progress: Progress
) -> Names:
    """Names that already have a GBIF key are taken as they are, unless `refresh` is set."""
    used, doubtful = [], []
    distinct = {(entry.name, entry.taxon.name): entry for entry in checklist.entries}
    for entry in progress(list(distinct.values()), "Resolving names"):
        if entry.taxon.rank != "species":
            doubtful.append(Entry(entry.written, entry.name, entry.taxon, "not a species"))
            continue
        resolved = resolve(entry) if refresh or not entry.taxon.gbif_key else entry
        if resolved.taxon.parent:
            used.append(resolved)
        if resolved.doubt:
            doubtful.append(resolved)
    if not used:
        raise UserError("GBIF knows none of the checklist's names as a species")
    return Names(used, doubtful)


def write_names(names: Names, out: Path) -> None:
    """checklist.csv can itself be read as a checklist, and then needs no GBIF."""
    taxonomy, rows = names.taxonomy, []
    for entry in sorted(names.used, key=lambda entry: (entry.taxon.name, entry.name)):
        taxon = taxonomy.find(entry.taxon.name) or entry.taxon
        above = [found.name if (found := taxon.at(rank)) else "" for rank in _ABOVE]
        rows.append([entry.name, taxon.name, taxon.gbif_key, *above])
    header = ["scientific_name", "accepted_name", "gbif_key", *_ABOVE]
    _write_table(out / "checklist.csv", header, rows)

    used = set(names.used)
    doubts = [[e.written, e.doubt, e.taxon.name if e in used else ""] for e in names.doubtful]
    _write_table(out / "doubtful.csv", ["name", "doubt", "used_as"], sorted(doubts))
    request = gbif.download_request([entry.taxon for entry in names.used])
    write_atomically(out / "gbif-request.json", json.dumps(request).encode())


def collect_photos(
    names: Names,
    archive: Path,
    out: Path,
    per_species: int,
    licences: Collection[str],
    fetcher: Fetcher,
    ledger: Ledger,
    progress: Progress,
) -> Photos:
    dropped = find_candidates(archive, names.taxonomy, licences, ledger)
    for photo in list(ledger.kept()):  # an earlier run may have allowed more licences
        if licence_of(photo.candidate.licence) not in licences:
            ledger.forget(photo.candidate)
            (out / photo.file).unlink(missing_ok=True)
    to_retry: Counter[str] = Counter()
    try:
        for species in progress(names.species, "Fetching photos"):
            to_retry += fill_folder(species, per_species, out, fetcher, ledger)
    finally:  # a run that is stopped must still credit what it has
        header = ["file", "species", "creator", "licence", "url", "page", "gbif_occurrence"]
        credits = (
            [file, c.species, c.creator, c.licence, c.url, c.source, c.occurrence]
            for file, _, c in ledger.kept()
        )
        _write_table(out / "credits.csv", header, credits)
    dropped += ledger.outcomes()
    del dropped[KEPT]
    kept = Counter(photo.candidate.species for photo in ledger.kept())
    by_species = {species: kept[species] for species in names.species}
    return Photos(by_species, dict(sorted(dropped.items())), dict(to_retry))


def _write_table(path: Path, header: list[str], rows: Iterable[Iterable[object]]) -> None:
    write_atomically(path, csv_chunks(header, rows))

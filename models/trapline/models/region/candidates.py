"""Finds in a GBIF download the photos that are worth fetching."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

from trapline.models.region.archive import read_rows
from trapline.models.region.ledger import Candidate, Ledger
from trapline.models.region.licences import licence_of
from trapline.shared.taxonomy.tree import Taxonomy

# Most records give no stage, and most of those are adults.
_NOT_ADULT = re.compile(
    r"larv|caterpillar|pupa|chrysalis|cocoon|egg|\bov(um|a)\b|nymph|juvenil|immatur|instar"
    r"|subimago|subadult|exuvi|embryo|\bmine|\bgall|\bcase",
    re.IGNORECASE,
)


def find_candidates(
    archive: Path, wanted: Taxonomy, licences: Collection[str], ledger: Ledger
) -> Counter[str]:
    """Put them in the ledger, and give the number of photos passed over for each reason."""
    ledger.add_occurrences(_occurrences(archive, wanted))
    dropped: Counter[str] = Counter()

    def candidates() -> Iterator[Candidate]:
        terms = "type", "identifier", "license", "creator", "rightsHolder", "references"
        for row in read_rows(archive, "Multimedia", terms):
            occurrence, kind, url, licence, creator, holder, page = row
            if (found := ledger.occurrence(occurrence)) is None:
                continue
            species, adult, recorder = found
            if not url or not (kind or "StillImage").endswith("StillImage"):
                dropped["not a photo"] += 1
            elif not adult:
                dropped["not an adult"] += 1
            elif (name := licence_of(licence)) not in licences:
                dropped[f"licence {name}" if name else "no open licence"] += 1
            else:
                yield Candidate(
                    url, species, occurrence, licence, creator or holder or recorder, page
                )

    dropped["duplicate"] = ledger.add_candidates(candidates())
    return +dropped


def _occurrences(archive: Path, wanted: Taxonomy) -> Iterator[tuple[str, str, bool, str]]:
    species = [taxon for taxon in wanted if taxon.rank == "species"]
    by_key = {str(taxon.gbif_key): taxon.name for taxon in species if taxon.gbif_key}
    # GBIF's keys change as its backbone is rebuilt, so an older list is also matched by name.
    by_name = wanted.synonyms | {taxon.name: taxon.name for taxon in species}
    terms = "speciesKey", "acceptedTaxonKey", "taxonKey", "species", "lifeStage", "recordedBy"
    for row in read_rows(archive, "Occurrence", terms):
        occurrence, species_key, accepted_key, taxon_key, name, stage, recorder = row
        found = by_key.get(species_key) or by_key.get(accepted_key) or by_key.get(taxon_key)
        if found := found or by_name.get(name):
            yield occurrence, found, not _NOT_ADULT.search(stage), recorder

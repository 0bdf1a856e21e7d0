"""A name as biodiversity databases want it."""

from dataclasses import dataclass

from trapline.shared.taxonomy.tree import INSECTA, Rank, Taxonomy

_INFORMAL: tuple[Rank, ...] = ("group", "complex", "morphospecies")
_HIGHER_RANKS: tuple[Rank, ...] = ("class", "order", "family", "genus")


@dataclass(frozen=True)
class Naming:
    rank: str  # of the name itself
    # The deepest real scientific name: a morphospecies is published under its family, say.
    scientific_name: str
    scientific_rank: str
    gbif_key: int | None
    higher: dict[str, str]  # by rank, for _HIGHER_RANKS

    @property
    def gbif_url(self) -> str | None:
        return f"https://www.gbif.org/species/{self.gbif_key}" if self.gbif_key else None


def naming_of(name: str, taxonomy: Taxonomy) -> Naming:
    """What is not identified is an insect, on the detector's word."""
    taxon = taxonomy.find(name) if name else None
    if taxon is None and name:
        return Naming("", name, "", None, {})
    lineage = (taxon or INSECTA).lineage
    formal = next((above for above in reversed(lineage) if above.rank not in _INFORMAL), INSECTA)
    higher: dict[str, str] = {t.rank: t.name for t in lineage if t.rank in _HIGHER_RANKS}
    return Naming(taxon.rank if taxon else "", formal.name, formal.rank, formal.gbif_key, higher)

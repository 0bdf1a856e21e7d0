"""Taxa, their lineages and their synonyms. A taxon is known by its accepted name."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, get_args

from trapline.shared.taxonomy.names import canonical_name

# Broadest first. A "group" is informal (bees), a "complex" holds species that photos cannot tell
# apart, and a "morphospecies" is a kind that a person knows by sight but cannot name.
Rank = Literal[
    "class",
    "order",
    "suborder",
    "superfamily",
    "group",
    "family",
    "subfamily",
    "genus",
    "complex",
    "species",
    "morphospecies",
]
RANKS: tuple[Rank, ...] = get_args(Rank)


@dataclass(frozen=True)
class Taxon:
    name: str
    rank: Rank
    parent: "Taxon | None" = None  # the nearest known rank above
    gbif_key: int | None = field(default=None, compare=False)

    @property
    def lineage(self) -> tuple["Taxon", ...]:
        """From the broadest taxon down to this one."""
        return (*self.parent.lineage, self) if self.parent else (self,)

    def at(self, rank: Rank) -> "Taxon | None":
        """The taxon of that rank which holds this one, if it is known."""
        return next((taxon for taxon in self.lineage if taxon.rank == rank), None)


INSECTA = Taxon("Insecta", "class", gbif_key=216)


def taxon_from(names: Mapping[Rank, str], gbif_key: int | None = None) -> Taxon:
    """The deepest of `names`, such as {"order": "Diptera", "family": "Muscidae"}.

    Empty names are passed over, and the class is Insecta unless it is given.
    """
    given = names.get("class")
    taxon = Taxon(given, "class") if given and given != INSECTA.name else INSECTA
    for rank in RANKS[1:]:
        if name := names.get(rank):
            taxon = Taxon(name, rank, taxon)
    return Taxon(taxon.name, taxon.rank, taxon.parent, gbif_key or taxon.gbif_key)


class Taxonomy:
    """A set of taxa, each with its ancestors, found by any of their names."""

    def __init__(self, taxa: Iterable[Taxon] = (), synonyms: Mapping[str, str] | None = None):
        self._taxa: dict[str, Taxon] = {}  # by folded name
        self._synonyms: dict[str, tuple[str, str]] = {}  # folded name: its spelling, accepted name
        for taxon in taxa:
            self.add(taxon)
        for name, accepted in (synonyms or {}).items():
            self.add_synonym(name, accepted)

    def add(self, taxon: Taxon) -> Taxon:
        """Learn a taxon and its ancestors. Of two placements of a name, the fuller one stays."""
        parent = self.add(taxon.parent) if taxon.parent else None
        known = self._taxa.get(_folded(taxon.name))
        if known and known.name in {above.name for above in (parent.lineage if parent else ())}:
            return known  # a name cannot lie inside itself
        key = (known and known.gbif_key) or taxon.gbif_key
        placed = Taxon(known.name if known else taxon.name, taxon.rank, parent, key)
        if known and len(self._current(known).lineage) >= len(placed.lineage):
            placed = Taxon(known.name, known.rank, known.parent, key)
        self._taxa[_folded(taxon.name)] = placed
        return self._current(placed)

    def add_synonym(self, name: str, accepted: str) -> None:
        if _folded(name) != _folded(accepted):
            self._synonyms[_folded(name)] = (name, accepted)

    def find(self, name: str) -> Taxon | None:
        """The accepted taxon for a name or synonym, in any letter case, with or without authors.

        A name that is accepted here is never taken as a synonym of another.
        """
        for spelling in (_folded(name), _folded(canonical_name(name))):
            if spelling not in self._taxa and spelling in self._synonyms:
                spelling = _folded(self._synonyms[spelling][1])
            if spelling in self._taxa:
                return self._current(self._taxa[spelling])
        return None

    def search(self, text: str, limit: int = 20) -> list[Taxon]:
        """Taxa with a name or synonym whose words start with those typed: 'noc pro'."""
        typed = _folded(text).split()
        names = [*self._taxa, *self._synonyms]
        matches = [n for n in names if all(f" {start}" in f" {n}" for start in typed)]
        matches.sort(key=lambda name: (not name.startswith(_folded(text)), name.count(" "), name))
        found: dict[str, Taxon] = {}
        for name in matches:
            if len(found) == limit:
                break
            if taxon := self.find(name):
                found.setdefault(taxon.name, taxon)
        return list(found.values())

    def within(self, name: str) -> list[Taxon]:
        """The named taxon and everything below it."""
        top = self.find(name)
        return [t for t in self if top and any(above.name == top.name for above in t.lineage)]

    @property
    def synonyms(self) -> dict[str, str]:
        """Each synonym with its accepted name."""
        return dict(pair for folded, pair in self._synonyms.items() if folded not in self._taxa)

    def __contains__(self, name: str) -> bool:
        return self.find(name) is not None

    def __iter__(self) -> Iterator[Taxon]:
        return (self._current(taxon) for taxon in self._taxa.values())

    def __len__(self) -> int:
        return len(self._taxa)

    def _current(self, taxon: Taxon) -> Taxon:
        """An ancestor may have been placed more fully since this taxon was added."""
        if taxon.parent is None:
            return taxon
        parent = self._current(self._taxa[_folded(taxon.parent.name)])
        return Taxon(taxon.name, taxon.rank, parent, taxon.gbif_key)


def _folded(name: str) -> str:
    return " ".join(name.casefold().split())

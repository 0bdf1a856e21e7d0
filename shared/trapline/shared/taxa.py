"""A taxon is an accepted name at a rank. Its lineage says where it stands."""

from typing import Literal, get_args

from msgspec import Struct

# A "group" is a user's own class with no known place. A "complex" holds species that photos
# cannot tell apart. A "morphospecies" is a kind that a person knows by sight but cannot name.
Rank = Literal[
    "class",
    "order",
    "suborder",
    "superfamily",
    "family",
    "subfamily",
    "genus",
    "group",
    "complex",
    "species",
    "morphospecies",
]
RANKS: tuple[Rank, ...] = get_args(Rank)


class Taxon(Struct, frozen=True, array_like=True):
    name: str
    rank: Rank


Lineage = tuple[Taxon, ...]  # the highest rank first, the taxon itself last

INSECTS = Taxon("Insecta", "class")

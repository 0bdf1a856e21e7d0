"""From the names of class folders, or of a network's outputs, to labels with their lineages."""

import re

from trapline.shared.errors import UserError
from trapline.shared.identification.groups import GROUP_LABELS
from trapline.shared.identification.labels import DEBRIS, MAX_NAME_LENGTH, Label
from trapline.shared.taxonomy.names import canonical_names
from trapline.shared.taxonomy.tree import Rank, Taxonomy

_NO_INSECT = {DEBRIS, "background", "dirt", "empty"}
# "Green lacewing" is written just like "Noctua pronuba", so everyday names are known by a word.
_EVERYDAY = re.compile(
    r"\b(other|unknown|mixed|small|large|(fe)?male|ant|aphid|bee|beetle|borer|bug|class|cricket"
    r"|earwig|gnat|insect|lacewing|ladybird|looper|midge|miner|mite|morpho\w*|mosquito|pest|psyllid"
    r"|spider|thrip|type|wasp|weevil|\w*(fly|flies|hopper|moth|worm))s?\b|\d",
    re.IGNORECASE,
)
_ENDINGS: dict[str, Rank] = {
    "ptera": "order",
    "oidea": "superfamily",
    "idae": "family",
    "inae": "subfamily",
}


def label_for(name: str, known: Taxonomy, spelling: str = "") -> Label:
    """`known` supplies lineages and synonyms. `spelling` is the right one, if `name` is not."""
    if not name.strip() or not name.isprintable() or len(name) > MAX_NAME_LENGTH:
        raise UserError(f"'{name[:60]}' cannot be the name of a class")
    plain = " ".join((spelling or name).replace("_", " ").split())
    if plain.casefold() in _NO_INSECT:
        return Label(DEBRIS)
    for group in GROUP_LABELS:
        if plain.casefold() in (group.name, f"{group.name}s", f"{group.name[:-1]}ies"):
            return Label(name, group.lineage)
    scientific = canonical_names(plain)
    without_year = re.sub(r"\b(1[7-9]|20)\d\d\b", "", plain)
    if not scientific or _EVERYDAY.search(without_year):
        genus = known.find(plain.partition(" ")[0])
        if genus and genus.rank == "genus" and " " in plain and not _is_listed(scientific, known):
            return Label(name, Label.of(genus).lineage | {"morphospecies": plain})
        if not _is_listed(scientific, known):
            return Label(name, {"group": plain})
    if " " in scientific[0]:
        return _species(name, scientific, known)
    if taxon := known.find(scientific[0]):
        return Label.of(taxon, name)
    rank = next((rank for end, rank in _ENDINGS.items() if scientific[0].endswith(end)), None)
    return Label(name, {rank: scientific[0]} if rank else {"group": plain})


def _is_listed(scientific: list[str], known: Taxonomy) -> bool:
    return any(" " in name and name in known for name in scientific)


def _species(name: str, species: list[str], known: Taxonomy) -> Label:
    """It keeps the name that it was given, and lists the accepted one among its synonyms."""
    genus = species[0].partition(" ")[0]
    accepted = [taxon for one in species if (taxon := known.find(one))]
    kin = known.find(genus) or next(iter(accepted), None)
    above = Label.of(kin).lineage if kin else {}
    lineage: dict[Rank, str] = {rank: taxon for rank, taxon in above.items() if rank != "species"}
    lineage["genus"] = genus
    if len(species) == 1:
        lineage["species"] = species[0]
    else:
        lineage["complex"] = f"{genus} {'/'.join(one.partition(' ')[2] for one in species)}"
    names = {taxon.name for taxon in accepted}
    if names:
        names |= {synonym for synonym, current in known.synonyms.items() if current in names}
    return Label(name, lineage, tuple(sorted(names - set(species))))

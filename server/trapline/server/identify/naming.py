"""Finding a name to give, or adding one."""

from sqlmodel import Session

from trapline.server.taxa import learn, lineage, load_taxonomy
from trapline.shared.errors import UserError
from trapline.shared.identification.groups import GROUP_LABELS
from trapline.shared.identification.labels import DEBRIS
from trapline.shared.taxonomy.names import canonical_name
from trapline.shared.taxonomy.tree import INSECTA, RANKS, Rank, Taxon


def search(session: Session, text: str) -> list[Taxon]:
    """By scientific name or synonym, and by the everyday names of the broad groups."""
    everyday = [label.taxon for label in GROUP_LABELS if label.name.startswith(text.casefold())]
    found = [*filter(None, everyday), *load_taxonomy(session).search(text)]
    return list({taxon.name: taxon for taxon in found}.values())


def add_taxon(session: Session, text: str, rank: Rank, parent: str) -> str:
    """Add a name below `parent`, unless it is known, and give its accepted spelling."""
    informal = rank in ("morphospecies", "group", "complex")
    name = " ".join(text.split()) if informal else canonical_name(text)
    if not informal and len(name.split()) != (2 if rank == "species" else 1):
        raise UserError(f"{text} is not written like the name of a {rank}")
    if not name or not name.isprintable() or name.casefold() == DEBRIS:
        raise UserError(f"'{text}' cannot be a name")
    # "Noctua sp. 3" is looked up as Noctua, so only the very same words count as known.
    known = lineage(session, name)
    if known and (not informal or known[-1].name.casefold() == name.casefold()):
        return known[-1].name
    above = lineage(session, parent) if parent else [INSECTA]
    if not above:
        raise UserError(f"no taxon named {parent} is known here to put {name} in")
    if rank == "species":
        genus = name.partition(" ")[0]
        above = lineage(session, genus) or [_below(above, genus, "genus")]
    learn(session, [_below(above, name, rank)])
    return name


def _below(above: list[Taxon], name: str, rank: Rank) -> Taxon:
    broader = [taxon for taxon in above if RANKS.index(taxon.rank) < RANKS.index(rank)]
    return Taxon(name, rank, broader[-1] if broader else None)

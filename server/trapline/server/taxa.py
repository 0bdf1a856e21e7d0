"""The taxa that this server knows, and their synonyms. Individuals name them by accepted name."""

from collections.abc import Iterable
from typing import cast

from sqlalchemy import BigInteger, case, delete, update
from sqlmodel import Field, Session, SQLModel, col, func, select

from trapline.server.database import insert_into
from trapline.server.tables import IndividualRow
from trapline.shared.taxonomy.names import canonical_name
from trapline.shared.taxonomy.tree import Rank, Taxon, Taxonomy


class TaxonRow(SQLModel, table=True):
    __tablename__ = "taxon"

    name: str = Field(primary_key=True)
    rank: str
    parent: str | None = Field(default=None, index=True)
    gbif_key: int | None = Field(default=None, sa_type=BigInteger)


class SynonymRow(SQLModel, table=True):
    __tablename__ = "synonym"

    name: str = Field(primary_key=True)
    accepted: str


def learn(session: Session, taxa: Taxonomy | Iterable[Taxon]) -> None:
    """Add taxa with their ancestors, and move what was recorded under a synonym to its name.

    A name that has become a synonym stays one, though an older model goes on using it, until a
    checklist turns the pair round.
    """
    known = load_taxonomy(session)
    before = {taxon.name: _columns(taxon) for taxon in known}
    synonyms = dict(known.synonyms)
    for name, accepted in (taxa.synonyms if isinstance(taxa, Taxonomy) else {}).items():
        if synonyms.get(accepted) == name:
            del synonyms[accepted]
        synonyms[name] = synonyms.get(accepted, accepted)
        for older in [older for older, current in synonyms.items() if current == name]:
            synonyms[older] = synonyms[name]
    for taxon in taxa:
        known.add(taxon)

    changed = []
    for taxon in known:
        row = _columns(taxon)
        if taxon.parent:
            row["parent"] = synonyms.get(taxon.parent.name, taxon.parent.name)
        if taxon.name not in synonyms and row != before.get(taxon.name):
            changed.append(row)
    if changed:
        insert = insert_into(session, TaxonRow)
        fresh = {name: insert.excluded[name] for name in ("rank", "parent", "gbif_key")}
        session.execute(insert.on_conflict_do_update(index_elements=["name"], set_=fresh), changed)
    _store_synonyms(session, synonyms)


def load_taxonomy(session: Session) -> Taxonomy:
    columns = TaxonRow.name, TaxonRow.rank, col(TaxonRow.parent), col(TaxonRow.gbif_key)
    rows = {name: (rank, above, key) for name, rank, above, key in session.exec(select(*columns))}

    def built(name: str, below: frozenset[str] = frozenset()) -> Taxon:
        rank, parent, key = rows[name]
        placed = parent in rows and parent not in below
        above = built(str(parent), below | {name}) if placed else None
        return Taxon(name, cast(Rank, rank), above, key)

    synonyms = dict(session.exec(select(SynonymRow.name, SynonymRow.accepted)).all())
    return Taxonomy(map(built, sorted(rows)), synonyms)


def accepted_name(session: Session, name: str) -> str:
    """For a known name or synonym in any letter case, with or without authors; else `name`."""
    if "\0" in name or session.get(TaxonRow, name) is not None:
        return name
    for spelling in (name.lower(), canonical_name(name).lower()):
        for query in (
            select(TaxonRow.name).where(func.lower(TaxonRow.name) == spelling),
            select(SynonymRow.accepted).where(func.lower(SynonymRow.name) == spelling),
        ):
            if found := session.exec(query).first():
                return found
    return name


def within(session: Session, name: str) -> list[str]:
    """The accepted name, then every accepted name below it."""
    top = accepted_name(session, name)
    below = select(col(TaxonRow.name)).where(TaxonRow.parent == top).cte(recursive=True)
    below = below.union(select(col(TaxonRow.name)).where(col(TaxonRow.parent) == below.c.name))
    return [top, *sorted(set(session.exec(select(below.c.name))) - {top})]


def lineage(session: Session, name: str) -> list[Taxon]:
    """From the broadest taxon down to the named one. Empty if the name is not known."""
    rows: list[TaxonRow] = []
    above: str | None = accepted_name(session, name)
    while above and (row := session.get(TaxonRow, above)) and row not in rows:
        rows.append(row)
        above = row.parent
    taxon = None
    for row in reversed(rows):
        taxon = Taxon(row.name, cast(Rank, row.rank), taxon, row.gbif_key)
    return list(taxon.lineage) if taxon else []


def ranks_of(session: Session, names: Iterable[str]) -> dict[str, str]:
    known = select(TaxonRow.name, TaxonRow.rank).where(col(TaxonRow.name).in_(set(names)))
    return dict(session.exec(known).all())


def _columns(taxon: Taxon) -> dict[str, str | int | None]:
    parent = taxon.parent.name if taxon.parent else None
    return {"name": taxon.name, "rank": taxon.rank, "parent": parent, "gbif_key": taxon.gbif_key}


def _store_synonyms(session: Session, synonyms: dict[str, str]) -> None:
    stored = dict(session.exec(select(SynonymRow.name, SynonymRow.accepted)).all())
    for name in stored.keys() - synonyms.keys():
        session.execute(delete(SynonymRow).where(col(SynonymRow.name) == name))
    for name, accepted in synonyms.items() - stored.items():
        session.merge(SynonymRow(name=name, accepted=accepted))
        session.execute(delete(TaxonRow).where(col(TaxonRow.name) == name))
        session.execute(
            update(TaxonRow).where(col(TaxonRow.parent) == name).values(parent=accepted)
        )
        given = col(IndividualRow.given_name)
        session.execute(
            update(IndividualRow)
            .where(col(IndividualRow.taxon) == name)
            .values(taxon=accepted, given_name=case((given == "", name), else_=given))
        )
    session.flush()

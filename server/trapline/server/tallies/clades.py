"""Adds each trap's daily catch to the totals of every taxon above it, across the fleet."""

from collections import Counter
from functools import cache, partial
from typing import Any

from sqlalchemy import delete, text, update
from sqlmodel import Session, SQLModel, col, func, or_, select

from trapline.server.database import Database, insert_into
from trapline.server.tallies.tables import CladeAtTrap, CladeOnDay, CladeTotal, DailyCatch
from trapline.server.taxa import TaxonRow

EVERYTHING = "*"  # the clade that holds all, identified or not

_PENDING = col(DailyCatch.individuals) != col(DailyCatch.passed_on)
_MOVED = (
    select(CladeTotal.clade)
    .outerjoin(TaxonRow, col(TaxonRow.name) == CladeTotal.clade)
    .where(CladeTotal.individuals != 0, func.coalesce(TaxonRow.parent, "") != CladeTotal.parent)
    .exists()
)
_BEHIND = select(or_(select(DailyCatch.trap_id).where(_PENDING).exists(), _MOVED))


def caught_up(database: Database) -> Session:
    """A session for reading the clades' totals: one opened earlier might not see them current."""
    catch_up(database)
    return database.read()


def catch_up(database: Database) -> None:
    """It writes only if the totals are behind."""
    with database.read() as db:
        if not db.exec(_BEHIND).one():
            return
    with database.write() as db:
        if not database.is_sqlite:  # no count may change between being added and being ticked off
            db.execute(text("LOCK TABLE daily_catch IN SHARE ROW EXCLUSIVE MODE"))
        if db.exec(select(_MOVED)).one():
            _start_again(db)
        _pass_on(db)


def _start_again(db: Session) -> None:
    """A taxon has been placed elsewhere, so the totals above it are wrong."""
    for table in (CladeTotal, CladeAtTrap, CladeOnDay):
        db.exec(delete(table))
    db.exec(update(DailyCatch).values(passed_on=0))


def _pass_on(db: Session) -> None:
    placed = select(TaxonRow.name, func.coalesce(TaxonRow.parent, ""))
    parents: dict[str, str] = dict(db.exec(placed).all())
    clades_of = cache(partial(_clades_of, parents=parents))
    taxon, change = col(DailyCatch.taxon), func.sum(DailyCatch.individuals - DailyCatch.passed_on)

    def changes_by(key: Any) -> tuple[Counter[str], Counter[tuple[str, Any]]]:
        """For each name as it was given, and for each clade and key."""
        named: Counter[str] = Counter()
        added: Counter[tuple[str, Any]] = Counter()
        for name, at, count in db.exec(
            select(taxon, key, change).where(_PENDING).group_by(taxon, key)
        ):
            named[name] += count
            for clade in clades_of(name):
                added[clade, at] += count
        return named, added

    (named, at_trap), (_, on_day) = map(changes_by, (col(DailyCatch.trap_id), col(DailyCatch.day)))
    if not at_trap:
        return
    total: Counter[str] = Counter()
    for (clade, _trap), count in at_trap.items():
        total[clade] += count
    _add(db, CladeTotal, [(c, parents.get(c, ""), count, named[c]) for c, count in total.items()])
    _add(db, CladeAtTrap, [(*key, count) for key, count in at_trap.items()])
    _add(db, CladeOnDay, [(*key, count) for key, count in on_day.items()])
    db.exec(update(DailyCatch).where(_PENDING).values(passed_on=DailyCatch.individuals))


def _clades_of(taxon: str, parents: dict[str, str]) -> set[str]:
    clades = {EVERYTHING, taxon}
    while (taxon := parents.get(taxon, "")) and taxon not in clades:
        clades.add(taxon)
    return clades


def _add(db: Session, table: type[SQLModel], rows: list[Any]) -> None:
    """Each row holds the table's columns in order. Its counts are added to those there."""
    insert = insert_into(db, table)
    columns = insert.table.columns
    changes = {
        column.name: insert.excluded[column.name]
        if column.name == "parent"
        else column + insert.excluded[column.name]
        for column in columns
        if not column.primary_key
    }
    upsert = insert.on_conflict_do_update(index_elements=insert.table.primary_key, set_=changes)
    db.execute(upsert, [dict(zip(columns.keys(), row, strict=True)) for row in rows])

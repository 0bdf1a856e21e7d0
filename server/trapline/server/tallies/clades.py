"""Adds each trap's daily catch to the totals of every taxon above it, across the fleet."""

from collections import Counter
from datetime import date
from typing import Any

from sqlalchemy import bindparam, delete, text, update
from sqlmodel import Session, SQLModel, col, func, or_, select

from trapline.server.database import Database, insert_into
from trapline.server.tallies.tables import CladeAtTrap, CladeOnDay, CladeTotal, DailyCatch
from trapline.server.taxa import TaxonRow

EVERYTHING = "*"  # the clade that holds all, identified or not
_ROWS_AT_ONCE = 20_000
_POSTGRES_LOCK = 0x7461_6C6C

_catch = SQLModel.metadata.tables["daily_catch"]
_KEY = [column.name for column in _catch.primary_key]
_PENDING = _catch.select().where(_catch.c.individuals != _catch.c.passed_on)
_MOVED = (
    select(CladeTotal.clade)
    .outerjoin(TaxonRow, col(TaxonRow.name) == CladeTotal.clade)
    .where(CladeTotal.individuals != 0, func.coalesce(TaxonRow.parent, "") != CladeTotal.parent)
    .exists()
)
_BEHIND = select(or_(_PENDING.exists(), _MOVED))
_PASS_ON = (
    update(_catch)
    .where(*(_catch.c[name] == bindparam(f"its_{name}") for name in _KEY))
    .values(passed_on=bindparam("its_individuals"))
)


def caught_up(database: Database) -> Session:
    """A session for reading the clades' totals: one opened earlier might not see them current."""
    catch_up(database)
    return database.read()


def catch_up(database: Database) -> None:
    """It writes only if the totals are behind."""
    with database.read() as db:
        if not db.exec(_BEHIND).one():
            return
    more = True
    while more:
        with database.write() as db:
            if not database.is_sqlite:
                db.execute(text(f"SELECT pg_advisory_xact_lock({_POSTGRES_LOCK})"))
            if db.exec(select(_MOVED)).one():
                _start_again(db)
            more = _pass_on(db) == _ROWS_AT_ONCE


def _start_again(db: Session) -> None:
    """A taxon has been placed elsewhere, so the totals above it are wrong."""
    for table in (CladeTotal, CladeAtTrap, CladeOnDay):
        db.exec(delete(table))
    db.exec(update(DailyCatch).values(passed_on=0))


def _pass_on(db: Session) -> int:
    # A row that a writer holds is left for the next time: waiting for it could deadlock.
    rows = db.execute(_PENDING.limit(_ROWS_AT_ONCE).with_for_update(skip_locked=True)).all()
    if not rows:
        return 0
    placed = select(TaxonRow.name, func.coalesce(TaxonRow.parent, ""))
    parents: dict[str, str] = dict(db.exec(placed).all())
    clades = {taxon: _clades_of(taxon, parents) for taxon in {row.taxon for row in rows}}
    named: Counter[str] = Counter()
    total: Counter[str] = Counter()
    at_trap: Counter[tuple[str, int]] = Counter()
    on_day: Counter[tuple[str, date]] = Counter()
    for row in rows:
        change = row.individuals - row.passed_on
        named[row.taxon] += change
        for clade in clades[row.taxon]:
            total[clade] += change
            at_trap[clade, row.trap_id] += change
            on_day[clade, row.day] += change

    totals = [(c, parents.get(c, ""), change, named[c]) for c, change in total.items()]
    _add(db, CladeTotal, totals)
    _add(db, CladeAtTrap, [(*key, change) for key, change in at_trap.items()])
    _add(db, CladeOnDay, [(*key, change) for key, change in on_day.items()])
    db.execute(_PASS_ON, [{f"its_{k}": v for k, v in row._mapping.items()} for row in rows])
    return len(rows)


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

from datetime import UTC, datetime

import pytest
from sqlmodel import select

from trapline.server.context import Server
from trapline.server.records import save_records
from trapline.server.tables import IndividualRow
from trapline.server.taxa import accepted_name, learn, lineage, load_taxonomy, within
from trapline.server.traps import add_trap, series_id_of
from trapline.shared.records import Individual
from trapline.shared.taxonomy.tree import Taxonomy, taxon_from

NOW = datetime(2026, 7, 1, tzinfo=UTC)
OLD, NEW = "Cenopis niveana", "Sparganothis niveana"


def moth(name):
    ranks = {"order": "Lepidoptera", "family": "Tortricidae", "genus": name.split()[0]}
    return taxon_from(ranks | {"species": name})


@pytest.fixture
def session(tmp_path):
    with Server.open(tmp_path) as server, server.database.write() as session:
        yield session


def record_as(session, names):
    trap = add_trap(session, "wood", NOW)
    seen = {"first_capture": 1, "last_capture": 1, "first_seen": NOW, "last_seen": NOW}
    records = [Individual(number=n, mode="moth", **seen) for n in range(len(names))]
    save_records(session, trap, series_id_of(session, trap.id, "a", NOW), records)
    for row, name in zip(session.exec(select(IndividualRow)).all(), names, strict=True):
        row.taxon = row.given_name = name
    session.flush()


def test_two_under_a_synonym_and_three_accepted_are_five_with_their_names_kept(session):
    learn(session, [moth(OLD), moth(NEW)])
    record_as(session, [OLD] * 2 + [NEW] * 3)

    learn(session, Taxonomy([moth(NEW)], {OLD: NEW}))

    rows = session.exec(select(IndividualRow.taxon, IndividualRow.given_name)).all()
    assert sorted(rows) == [(NEW, OLD)] * 2 + [(NEW, NEW)] * 3
    assert accepted_name(session, "CENOPIS NIVEANA (Walsingham, 1879)") == NEW


def test_an_older_model_does_not_bring_a_synonym_back(session):
    learn(session, Taxonomy([moth(NEW)], {OLD: NEW}))
    learn(session, [moth(OLD)])
    assert accepted_name(session, OLD) == load_taxonomy(session).find(OLD).name == NEW


def test_a_checklist_can_turn_a_pair_round(session):
    learn(session, Taxonomy([moth(NEW)], {OLD: NEW, "Tortrix niveana": NEW}))
    record_as(session, [NEW])
    learn(session, Taxonomy([moth(OLD)], {NEW: OLD}))
    assert {accepted_name(session, n) for n in (OLD, NEW, "Tortrix niveana")} == {OLD}
    assert session.exec(select(IndividualRow.taxon)).all() == [OLD]


def test_names_nest(session):
    learn(session, [moth(NEW), taxon_from({"order": "Diptera"})])
    assert within(session, "lepidoptera") == ["Lepidoptera", "Sparganothis", NEW, "Tortricidae"]
    assert [taxon.name for taxon in lineage(session, "Tortricidae")] == [
        "Insecta",
        "Lepidoptera",
        "Tortricidae",
    ]
    assert (within(session, "Unheard of"), lineage(session, "Unheard of")) == (["Unheard of"], [])

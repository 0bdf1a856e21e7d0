"""The pages count from running totals, and the analyses and exports from the records."""

import csv
import io
import json
import zipfile
from collections import Counter
from datetime import timedelta

from sqlalchemy import update
from sqlmodel import select

from trapline.server.tables import IndividualRow
from trapline.server.taxa import learn
from trapline.shared.records import Capture, Individual, Waypoint
from trapline.shared.taxonomy.tree import Taxonomy, taxon_from

MOTHS = {"order": "Lepidoptera", "family": "Noctuidae"}


def table(client, file=None, **query):
    content = client.get("/api/export", params=query).content
    if file:
        content = zipfile.ZipFile(io.BytesIO(content)).read(file)
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def analysis(client, **query):
    client.app.state.analyses.patience_s = 600
    return client.get("/api/analysis", params=query).json()["analysis"]


def exported_totals(client, **query):
    tables = {
        "count": table(client, **query),
        "individuals": table(client, "effort.csv", format="camtrap-dp", **query),
        "individualCount": table(client, "occurrence.csv", format="dwca", **query),
    }
    coco = json.loads(client.get("/api/export", params=query | {"format": "coco"}).content)
    sums = {sum(int(row[column] or 0) for row in rows) for column, rows in tables.items()}
    return sums | {len(coco["annotations"])}


def test_each_days_count_zero_or_reason_is_the_same_on_the_page_and_in_the_export(client, fleet):
    for name, trap in fleet.items():
        span = {"first": "2026-06-27", "last": "2026-06-30"}
        days = client.get(f"/api/traps/{trap.id}/catch", params=span).json()["days"]
        effort = table(client, "effort.csv", format="dwca", trap=name, **span)
        assert [day["individuals"] for day in days] == [3, 0, None, 1]
        assert [(row["individuals"], row["missing_reason"]) for row in effort] == [
            ("" if day["missing"] else str(day["individuals"]), day["missing"] or "")
            for day in days
        ]
        chart = analysis(client, trap=name, **span)["charts"]["season"]
        assert chart["missing"] == [day["missing"] for day in days]
        assert chart["series"][0]["values"][1:3] == [0, None]
    assert exported_totals(client) == {client.get("/api/fleet").json()["individuals"]} == {12}


def test_days_deep_in_a_long_outage_are_missing_in_the_export_too(client, reporter, clock):
    start = clock() - timedelta(days=100)
    trap = reporter("oak", since=start)
    trap.capture(start)
    trap.capture()
    span = {"first": "2026-05-11", "last": "2026-05-12"}
    days = client.get(f"/api/traps/{trap.id}/catch", params=span).json()["days"]
    assert [(row["day"], row["missing_reason"]) for row in table(client, **span)] == [
        (day["day"], "nothing received") for day in days
    ]


def test_a_taxons_own_count_and_its_whole_are_told_apart(client, fleet):
    genus = next(t for t in client.get("/api/taxa").json()["taxa"] if t["name"] == "Noctua")
    own = client.get("/api/taxa/Noctua").json()
    assert (
        (genus["individuals"], genus["with_below"]) == (own["named"], own["individuals"]) == (3, 9)
    )
    assert "<i>Noctua</i></a> <span" in client.get("/taxa").text


def test_the_analysis_opens_on_cards_or_screens_and_keeps_a_night_in_one_row(client, fleet):
    opened = analysis(client)
    assert opened["mode"] == "moth"
    assert opened["charts"]["actogram"]["x"][::12] == ["12", "00"]
    assert opened["charts"]["actogram"]["series"][0]["values"][11] == 4.5  # 23:00: 3 in 40 minutes


def test_a_name_that_becomes_a_synonym_joins_its_accepted_name_everywhere(client, server, reporter):
    old, accepted = "Agrotis ypsilon", "Agrotis ipsilon"
    trap = reporter("wood", "moth")
    capture = trap.capture()
    for name in [old] * 2 + [accepted] * 3:
        trap.catch(capture, name)
    with server.database.write() as db:
        learn(db, Taxonomy([taxon_from(MOTHS | {"species": accepted})], {old: accepted}))

    assert client.get(f"/api/taxa/{old}").json()["individuals"] == 5
    assert [(t["name"], t["individuals"]) for t in client.get("/api/taxa").json()["taxa"]] == [
        (accepted, 5)
    ]
    assert [(t["taxon"], t["individuals"]) for t in analysis(client)["taxa"]] == [(accepted, 5)]
    assert exported_totals(client, taxon=accepted) == {5}
    darwin = table(client, "occurrence.csv", format="dwca")
    assert Counter((row["scientificName"], row["verbatimIdentification"]) for row in darwin) == {
        (accepted, old): 2,
        (accepted, accepted): 3,
    }


def test_a_night_of_5000_captures_100000_detections_and_500_taxa(client, server, reporter, clock):
    dusk = clock() - timedelta(hours=16)
    trap = reporter("wood", "moth", since=dusk)
    times = [dusk + timedelta(seconds=5 * number) for number in range(5000)]
    firsts = [number * 4980 // 5000 for number in range(5000)]
    trap.send(
        *(Capture(number=n, mode="moth", time=t, time_source="ntp") for n, t in enumerate(times)),
        *(
            Individual(
                number=number,
                mode="moth",
                first_capture=first,
                first_seen=times[first],
                last_capture=first + 19,
                last_seen=times[first + 19],
                track=tuple(Waypoint(first + step, (step, 0, 40, 40)) for step in range(20)),
            )
            for number, first in enumerate(firsts)
        ),
    )
    names = [f"Noctua species{number}" for number in range(500)]
    with server.database.write() as db:
        learn(db, [taxon_from(MOTHS | {"species": name}) for name in names])
        ids = db.exec(select(IndividualRow.id)).all()
        db.execute(update(IndividualRow), [{"id": i, "taxon": names[i % 500]} for i in ids])

    night = client.get(f"/api/traps/{trap.id}/catch").json()
    assert (night["individuals"], night["taxa_count"], night["days"][0]["usable"]) == (
        5000,
        500,
        5000,
    )
    analysed = analysis(client)
    assert (analysed["catch"]["individuals"], analysed["richness"]["taxa"]) == (5000, 500)
    assert client.get("/api/taxa/Noctuidae").json()["individuals"] == 5000
    assert exported_totals(client) == {5000}

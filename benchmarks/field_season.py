"""Put Sticky Pi's field season (Geissmann et al. 2022) into a server, to look at real pages.

    python benchmarks/field_season.py DATA_FOLDER && trapline serve --data DATA_FOLDER

The tables are read in place, from TRAPLINE_DATA. They hold no pictures.
"""

import csv
import os
import sys
from bisect import bisect_left
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import update
from sqlmodel import select

from trapline.server.context import Server
from trapline.server.deployments import Stay, save_deployment
from trapline.server.records import save_records
from trapline.server.tables import IndividualRow
from trapline.server.taxa import learn
from trapline.server.traps import add_trap, series_id_of
from trapline.shared.health import Health
from trapline.shared.records import Capture, Individual
from trapline.shared.taxonomy.tree import taxon_from

REAL_DATA = Path(os.environ.get("TRAPLINE_DATA", Path(__file__).parents[2] / "shared" / "data"))
SITE = {"latitude": 49.243, "longitude": -121.846, "timezone": "America/Vancouver"}
MODEL = "Sticky Pi tuboid classifier"


def load_season(server, folder):
    cards, captures, arrivals = (
        list(csv.DictReader((folder / f"{name}.csv").read_text().splitlines()))
        for name in ("cards", "captures", "arrivals")
    )
    for name in sorted({card["trap"] for card in cards}):
        of_trap = ([r for r in rows if r["trap"] == name] for rows in (cards, captures, arrivals))
        with server.database.write() as session:
            load_trap(session, server.clock(), name, *of_trap)


def load_trap(session, now, name, cards, readings, arrivals):
    trap = add_trap(session, name, now, mode="sticky", imported=True, group=cards[0]["height"])
    card_starts = sorted(
        datetime.strptime(card["start_utc"] + "Z", "%Y-%m-%d_%H-%M-%S%z") for card in cards
    )
    save_deployment(session, trap, Stay(start=card_starts[0], place="Field site", **SITE))
    series_id = series_id_of(session, trap.id, "field-season", now)

    readings.sort(key=lambda reading: reading["time_utc"])
    times = [instant(reading["time_utc"]) for reading in readings]
    card_numbers = [bisect_left(times, start) for start in card_starts]

    def card_of(number):
        return max(first for first in card_numbers if first <= number)

    records = []
    for number, (time, reading) in enumerate(zip(times, readings, strict=True)):
        when = {"number": number, "time": time, "time_source": "file"}
        records.append(Capture(mode="sticky", card=card_of(number), **when))
        temperature, humidity = (
            measured(reading[column]) for column in ("temperature_c", "humidity_pct")
        )
        records.append(Health(temperature_c=temperature, humidity_percent=humidity, **when))
    for number, arrival in enumerate(arrivals):
        first_seen, last_seen = (instant(arrival[f"{end}_seen_utc"]) for end in ("first", "last"))
        first = bisect_left(times, first_seen)
        records.append(
            Individual(
                number=number,
                mode="sticky",
                first_capture=first,
                first_seen=first_seen,
                last_capture=bisect_left(times, last_seen),
                last_seen=last_seen,
                card=card_of(first),
                already_there=first in card_numbers,
            )
        )
    save_records(session, trap, series_id, records)
    name_individuals(session, series_id, arrivals, now)


def name_individuals(session, series_id, arrivals, now):
    ranks = ("order", "family", "genus", "species")
    taxa = [taxon_from({rank: arrival[rank] for rank in ranks}) for arrival in arrivals]
    learn(session, set(taxa))
    query = select(IndividualRow.number, IndividualRow.id)
    ids = dict(session.exec(query.where(IndividualRow.series_id == series_id)).all())
    rows = []
    for number, (arrival, taxon) in enumerate(zip(arrivals, taxa, strict=True)):
        debris = arrival["type"] == "Background"
        name = "" if debris else taxon.name
        who = {"identified_by": MODEL, "identified_how": "model", "identified_at": now}
        rows.append(
            {"id": ids[number], "dismissed": debris, "taxon": name, "given_name": name} | who
        )
    session.execute(update(IndividualRow), rows)


def instant(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def measured(text):
    """The traps wrote a millionth, or nothing, where the sensor failed."""
    return float(text) if text not in ("", "NA") and abs(float(text)) > 1e-3 else None


if __name__ == "__main__":
    with Server.open(Path(sys.argv[1])) as opened:
        load_season(opened, REAL_DATA / "field-season")

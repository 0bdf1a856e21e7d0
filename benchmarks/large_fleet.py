"""A made-up fleet of any size, written straight into a server's SQLite tables.

Each trap takes a capture every 20 minutes and catches an insect at every fifth. Sticky traps get
a new card each week. The first trap is a moth screen, whose last whole night is a crowded one.
"""

import random
import sqlite3
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
import numpy as np
from alembic.migration import MigrationContext
from alembic.operations import Operations

from trapline.server.context import SQLITE_NAME, Server
from trapline.server.fleet.watch import make_step
from trapline.server.migrations.versions import tally_triggers
from trapline.server.records import save_records
from trapline.server.taxa import learn
from trapline.server.traps import add_trap, series_id_of
from trapline.shared.health import Setup
from trapline.shared.identification.encoder import RECIPE, embedding_width
from trapline.shared.identification.encoder_weights import SMALL
from trapline.shared.records import Crop, Individual, Waypoint
from trapline.shared.settings.trap import TrapSettings
from trapline.shared.taxonomy.tree import taxon_from
from trapline.shared.vision.picture import encode_jpeg

# Traps, and captures for each. There are two ways to have a tenth.
FLEETS = {"full": (200, 25_000), "20 traps": (20, 25_000), "35 days": (200, 2_500)}
NOW = datetime(2026, 9, 1, 11, 50, tzinfo=UTC)
EVERY = timedelta(minutes=20)
CAPTURES_ON_CARD = 504
CAPTURES_PER_INSECT = 5
HEARTBEATS = 600  # the latest captures have one each
CROWDED_NIGHT = datetime(2026, 8, 30, 19, tzinfo=UTC)
CROWD = 5000  # captures, and moths that stay for 20 of them
MOTH_SCREEN, STICKY_TRAP, DUCT = 1, 2, 3  # ids
LOTS = 100_003
INSECT = """mode, number, first_capture, last_capture, first_seen, last_seen, day, card, direction,
    sex, crop_sha256, packed"""


def word(number):
    return "".join("bcdfglmnprstv"[int(digit)] + "a" for digit in f"{number:03}")


SPECIES = [
    {
        "order": f"{word(n % 5)}ptera".title(),
        "family": f"{word(n % 25)}idae".title(),
        "genus": word(n % 100).title(),
        "species": f"{word(n % 100).title()} {word(n)}",
    }
    for n in range(500)
]
NAMES = [ranks["species"] for ranks in SPECIES]


def kept(folder, name):
    """One of `FLEETS`, which is built in `folder` the first time."""
    fleet = Path(folder, name)
    if not fleet.exists():
        print(f"Building {fleet}…", file=sys.stderr)
        build(fleet.with_suffix(".part"), *FLEETS[name])
        fleet.with_suffix(".part").rename(fleet)
    return fleet


def build(folder, traps, captures_each):
    start = NOW - (captures_each - 1) * EVERY
    with Server.open(folder, clock=lambda: NOW) as server:
        picture = server.images.put(encode_jpeg(np.full((480, 640, 3), 200, np.uint8)))
        with server.database.write() as db:
            learn(db, [taxon_from(ranks) for ranks in SPECIES])
            for number in range(1, traps + 1):
                add_trap_with_setup(db, number, mode_of(number), start)
        with sqlite3.connect(folder / SQLITE_NAME) as raw:
            raw.executescript("PRAGMA synchronous = OFF; PRAGMA cache_size = -2000000;")
            # Indexes and running totals are far quicker to make afterwards, in one pass.
            indexes = drop_indexes_and_triggers(raw)
            add_captures(raw, start, captures_each, picture)
            add_usual_insects(raw, start, captures_each, picture)
            add_crowded_night(raw, captures_each, picture)
            add_identifications(raw)
            add_embeddings(raw)
        raw.close()
        with server.database.write() as db:
            migration = MigrationContext.configure(db.connection())
            with Operations.context(migration):
                tally_triggers.upgrade()
            for statement in indexes:
                db.connection().exec_driver_sql(statement)
        make_step(server)()


def drop_indexes_and_triggers(raw):
    """Gives the statements that make the indexes again."""
    found = raw.execute(
        """SELECT type, name, sql FROM sqlite_master WHERE type = 'index' AND sql IS NOT NULL
        OR type = 'trigger' AND (name GLOB 'daily_*' OR name GLOB 'trap_catch_*')"""
    ).fetchall()
    for kind, name, _ in found:
        raw.execute(f"DROP {kind} {name}")
    return [statement for kind, _, statement in found if kind == "index"]


def mode_of(number):
    return "moth" if number % 10 == MOTH_SCREEN else "duct" if number % 20 == DUCT else "sticky"


def add_trap_with_setup(db, number, mode, start):
    trap = add_trap(db, f"trap-{number}", start, group=f"farm-{number // 10}", last_contact=NOW)
    site = {"latitude": 45 + number % 17 / 5, "longitude": number % 23 / 4}
    schedule = {"start": "00:00", "end": "00:00", "every": "20m"}
    settings = TrapSettings(mode=mode, site=site, schedule=schedule).model_dump_json()
    setup = Setup(number=0, time=start, time_source="ntp", software="0.1.0", settings_json=settings)
    save_records(db, trap, series_id_of(db, trap.id, "e", start), [setup])


def stamp(time):
    return f"{time:%Y-%m-%d %H:%M:%S.%f}"


def day_of(mode, time):
    return (time - timedelta(hours=12 if mode == "moth" else 0)).date().isoformat()


def add_captures(raw, start, count, picture):
    times = [start + number * EVERY for number in range(count)]
    raw.execute("CREATE TEMP TABLE moment (number INTEGER PRIMARY KEY, time, day, night)")
    moments = [(n, stamp(t), day_of("sticky", t), day_of("moth", t)) for n, t in enumerate(times)]
    raw.executemany("INSERT INTO moment VALUES (?, ?, ?, ?)", moments)
    # In order of time, as they would arrive, so that one trap's rows lie all over the file.
    raw.execute(
        f"""INSERT INTO capture (trap_id, series_id, number, revision, birth, mode, time,
            time_source, day, name, width, height, unusable, test, in_view, card, covered, frames,
            dropped_frames, jammed, preview_sha256)
        SELECT id, id, number, 1, 0, mode, time, 'ntp', iif(mode = 'moth', night, day), '', 2592,
            1944, iif((number + id) % 97, NULL, 'fogged'), 0, 5,
            iif(mode = 'sticky', number - number % {CAPTURES_ON_CARD}, NULL), 0.05, 1, 0, 0,
            iif(number % 18, NULL, ?)
        FROM moment CROSS JOIN trap""",
        [picture],
    )
    raw.execute(
        f"""INSERT INTO health (trap_id, series_id, number, revision, birth, time, time_source,
            state, faults, temperature_c, humidity_percent, battery_v, disk_free_mb)
        SELECT id, id, number, 1, 0, time, 'ntp', 'awake',
            iif(id % 5, '[]', '[["battery", "it is low"]]'), 12 + number % 72 / 6.0,
            90 - number % 72 / 2.0, 11.5 + id % 5 / 3.0, 20000 + id
        FROM moment CROSS JOIN trap WHERE number >= {count - HEARTBEATS}"""
    )


def add_usual_insects(raw, start, count, picture):
    """Every trap of a mode has the same boxes, but its own names, which follow Zipf's law."""
    raw.execute("CREATE TEMP TABLE lot (number INTEGER PRIMARY KEY, name)")
    weights = [1 / rank for rank in range(1, len(NAMES) + 1)]
    lots = random.Random(1).choices([*NAMES, ""], [*weights, sum(weights) / 9], k=LOTS)
    raw.executemany("INSERT INTO lot VALUES (?, ?)", enumerate(lots))
    raw.execute(f"CREATE TEMP TABLE insect ({INSECT})")
    for first in range(0, count, CAPTURES_PER_INSECT):
        card_end = first - first % CAPTURES_ON_CARD + CAPTURES_ON_CARD - 1
        for mode, last in (("sticky", card_end), ("moth", first + 9), ("duct", first)):
            add_insect(raw, mode, first, min(last, count - 1), start + first * EVERY, picture)
    name = f"SELECT name FROM lot WHERE lot.number = (insect.number + trap.id * 7919) % {LOTS}"
    add_individuals(raw, "insect.mode = trap.mode", f"iif(trap.mode = 'duct', '', ({name}))")


def add_crowded_night(raw, first, picture):
    times = [CROWDED_NIGHT + timedelta(seconds=7 * n + 1) for n in range(CROWD)]
    raw.executemany(
        f"""INSERT INTO capture (trap_id, series_id, number, revision, birth, mode, time,
            time_source, day, name, width, height, test, in_view, covered, frames, dropped_frames,
            jammed, preview_sha256)
        VALUES ({MOTH_SCREEN}, {MOTH_SCREEN}, ?, 1, 0, 'moth', ?, 'ntp', ?, '', 2592, 1944, 0, 20,
            0.05, 1, 0, 0, ?)""",
        [(first + n, stamp(t), day_of("moth", t), picture) for n, t in enumerate(times)],
    )
    raw.execute("DELETE FROM insect")
    raw.executemany("UPDATE lot SET name = ?2 WHERE number = ?1", enumerate(NAMES))
    for number, time in enumerate(times, first):
        add_insect(raw, "moth", number, number + 19, time, picture)
    name = f"(SELECT name FROM lot WHERE lot.number = insect.number % {len(NAMES)})"
    add_individuals(raw, f"trap.id = {MOTH_SCREEN}", name)


def add_insect(raw, mode, first, last, time, picture):
    box = (first * 193 % 2500, first * 131 % 1900, 60, 40)
    record = Individual(
        number=first,
        mode=mode,
        first_capture=first,
        first_seen=time,
        last_capture=last,
        last_seen=time,
        track=(Waypoint(first, box),),
        crops=(Crop(first, box, picture),),
    )
    card = first - first % CAPTURES_ON_CARD if mode == "sticky" else None
    passage = ("forward", "female") if mode == "duct" else (None, None)
    when = first, last, stamp(time), stamp(time), day_of(mode, time)
    row = mode, first, *when, card, *passage, picture, msgspec.msgpack.encode(record)
    raw.execute(f"INSERT INTO insect VALUES ({', '.join('?' * len(row))})", row)


def add_individuals(raw, at_traps, name):
    raw.execute(
        f"""INSERT INTO individual ({INSECT}, trap_id, series_id, taxon, given_name, identified_how,
            revision, resolved_revision, birth, present, already_there, score, withdrawn)
        SELECT insect.*, trap.id, trap.id, {name}, {name}, 'model', 1, 1, 0, 0, 0, 0.9, 0
        FROM insect CROSS JOIN trap WHERE {at_traps}"""
    )


def add_identifications(raw):
    raw.execute(
        """UPDATE individual SET guess_score = iif(taxon = '', 0, 0.3 + id * 7919 % 1000 / 1500.0)
        WHERE mode <> 'duct'"""
    )
    raw.execute(
        """INSERT INTO identification (individual_id, noticed, due, name, how, "by", best,
            best_score)
        SELECT id, first_seen, iif(taxon = '', first_seen, NULL), taxon, identified_how, '', taxon,
            guess_score
        FROM individual WHERE mode <> 'duct'"""
    )
    # People have named one in fifty, from among the doubtful, and the model finds as much debris.
    raw.execute(
        """UPDATE individual SET identified_how = 'person', identified_by = 'admin'
        WHERE taxon <> '' AND id * 7919 % 1000 < 20"""
    )
    raw.execute(
        """UPDATE individual SET dismissed = 1, taxon = '', given_name = 'debris'
        WHERE taxon <> '' AND id * 7919 % 1000 BETWEEN 500 AND 519"""
    )


def add_embeddings(raw):
    """Only for those that the benchmark sorts by likeness: a million would take gigabytes."""
    newest = "SELECT id FROM individual WHERE mode <> 'duct' {} ORDER BY id DESC LIMIT 2000"
    ids = {
        i for at in ("", f"AND trap_id = {STICKY_TRAP}") for (i,) in raw.execute(newest.format(at))
    }
    vectors = np.random.default_rng(1).normal(size=(len(ids), embedding_width(SMALL))).astype("<f2")
    rows = [(i, f"{SMALL.name} {RECIPE}", v.tobytes()) for i, v in zip(ids, vectors, strict=True)]
    raw.executemany("INSERT INTO embedding (individual_id, encoder, vector) VALUES (?, ?, ?)", rows)

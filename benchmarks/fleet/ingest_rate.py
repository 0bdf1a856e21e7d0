"""Ingest, from sealed envelope to commit and receipt, beside bare bulk inserts of the same rows.

    python -m benchmarks.fleet.ingest_rate

"Bare" hands ready-made rows to the driver and commits as often: by `executemany` or in statements
of many rows on SQLite, and by COPY on PostgreSQL. Each is timed on the same tables, and without the
triggers that keep the running totals. They take turns, batch by batch, and the median batch is
shown. Rates are per CPU-second, which leaves out the wait for the disk that all share.
"""

import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path
from statistics import median

import msgspec
import psutil
from benchmarks.fleet import season
from benchmarks.fleet.rig import write_settings
from benchmarks.fleet.services import running_postgres

from trapline.server.context import Server
from trapline.server.sync.enrolment import enrol
from trapline.server.sync.ingest import Ingest
from trapline.server.traps import series_id_of
from trapline.shared.sync.envelope import seal
from trapline.shared.sync.messages import MAX_ENTRIES, Entry, Hello, Records

BATCHES, EPOCH = 25, "0" * 16
_CAPTURES = BATCHES * MAX_ENTRIES * 3 // 7  # each brings 7/3 records
_MANY = 64
_TABLES = ("capture", "individual", "health", "gap", "setup")


def entries_of(records, first_revision):
    packed = (msgspec.Raw(msgspec.msgpack.encode(record)) for record in records)
    return tuple(Entry(revision, 1, raw) for revision, raw in enumerate(packed, first_revision))


def envelopes(key):
    latest = {}
    for number in range(1, _CAPTURES):
        latest |= {(type(r), r.number): r for r in season.step("rate", number)[0]}
    entries = entries_of(latest.values(), 1)
    for first in range(0, BATCHES * MAX_ENTRIES, MAX_ENTRIES):
        batch = Records(epoch=EPOCH, entries=entries[first : first + MAX_ENTRIES])
        yield seal(key.trap, key.key, batch)


def calls(key):
    """What a trap that is in touch sends after each capture."""
    for number in range(_CAPTURES, _CAPTURES + season.A_DAY):
        batch = Records(epoch=EPOCH, entries=entries_of(season.step("rate", number)[0], 5 * number))
        yield [seal(key.trap, key.key, message) for message in (Hello(store=EPOCH), batch)]


def reply_to_all(ingest, call):
    for envelope in call:
        ingest.reply_to("trap", envelope)


def take_new_rows(server, seen):
    """Each table's rows since the last call, as its driver wants them."""
    rows = {}
    with closing(server.database.engine.raw_connection()) as connection:
        for table in _TABLES:
            query = f"SELECT * FROM {table} WHERE id > {seen.get(table, 0)} ORDER BY id"
            cursor = connection.execute(query)
            if found := cursor.fetchall():
                seen[table] = found[-1][[column[0] for column in cursor.description].index("id")]
                rows[table] = [[str(v) if isinstance(v, list) else v for v in row] for row in found]
    return rows


def executemany(cursor, table, rows):
    cursor.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)


def many_rows(cursor, table, rows):
    marks, whole = f"({', '.join('?' * len(rows[0]))})", len(rows) - len(rows) % _MANY
    values = (list(chain(*rows[first : first + _MANY])) for first in range(0, whole, _MANY))
    cursor.executemany(f"INSERT INTO {table} VALUES {', '.join([marks] * _MANY)}", values)
    cursor.executemany(f"INSERT INTO {table} VALUES {marks}", rows[whole:])


def copy(cursor, table, rows):
    with cursor.copy(f"COPY {table} FROM STDIN") as copying:
        for row in rows:
            copying.write_row(row)


def insert_bare(server, way, rows):
    with closing(server.database.engine.raw_connection()) as connection:
        cursor = connection.cursor()
        if server.database.is_sqlite:
            cursor.execute("BEGIN")
        for table, values in rows.items():
            way(cursor, table, values)
        connection.commit()


def drop_triggers(server):
    with server.database.write() as session:
        run = session.connection().exec_driver_sql
        if server.database.is_sqlite:
            for (name,) in run("SELECT name FROM sqlite_master WHERE type = 'trigger'").all():
                run(f"DROP TRIGGER {name}")
        else:
            for table in _TABLES:
                run(f"ALTER TABLE {table} DISABLE TRIGGER USER")


def seconds(work, *arguments):
    """Of CPU, in this process and in the database's."""
    others = [Path(f"/proc/{p.pid}/schedstat") for p in psutil.Process().children(recursive=True)]

    def others_s():
        return sum(int(path.read_text().split()[0]) for path in others) / 1e9

    before_s = others_s() + time.process_time()
    work(*arguments)
    return time.process_time() + others_s() - before_s


def measure(engine, new_settings, ways):
    with ExitStack() as stack:

        def new_server():
            data = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            server = stack.enter_context(Server.open(write_settings(data, **new_settings())))
            key = enrol(server, "trap")
            with server.database.write() as session:
                series_id_of(session, 1, EPOCH, server.clock())
            return server, key

        bare = {}
        for way in ways:
            bare[f"bare {way.__name__}"] = new_server()[0], way
            bare[f"bare {way.__name__}, no triggers"] = (untallied := new_server()[0]), way
            drop_triggers(untallied)
        ours, key = new_server()
        ingest, seen, times = Ingest(ours), {}, defaultdict(list)
        for envelope in list(envelopes(key)):
            times["ingest"].append(seconds(ingest.reply_to, "trap", envelope))
            rows = take_new_rows(ours, seen)
            for name, (server, way) in bare.items():
                times[name].append(seconds(insert_bare, server, way, rows))
        call_s = median(seconds(reply_to_all, ingest, call) for call in list(calls(key)))
    for name, taken in times.items():
        rate, ratio = MAX_ENTRIES / median(taken), median(taken) / median(times["ingest"])
        print(f"{engine:11}{name:31}{rate:9,.0f} records/s; ingest has {ratio:.2f} of it")
    print(f"{engine:11}{'a call with one capture':31}{call_s * 1000:9.1f} ms", flush=True)


if __name__ == "__main__":
    measure("SQLite", dict, [executemany, many_rows])
    with running_postgres(durable=True) as postgres:
        postgres.execute("ALTER SYSTEM SET autovacuum = off")  # its processes come and go
        postgres.execute("SELECT pg_reload_conf()")
        measure("PostgreSQL", lambda: {"database": postgres.new_database()}, [copy])

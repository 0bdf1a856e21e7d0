"""Ingest, from sealed envelope to commit and receipt, beside bare bulk inserts of the same rows.

    python -m benchmarks.fleet.ingest_rate

"Bare" hands ready-made rows to the driver (executemany on SQLite, COPY on PostgreSQL) and commits
as often. The three take turns, batch by batch, and the median batch is shown. Rates are per
CPU-second, which leaves out the wait for the disk that all three share.
"""

import tempfile
import time
from contextlib import ExitStack, closing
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
from trapline.shared.sync.messages import MAX_ENTRIES, Entry, Records

BATCHES, EPOCH = 25, "0" * 16
_TABLES = ("capture", "individual", "health", "gap", "setup")


def envelopes(key):
    latest = {}
    for number in range(1, BATCHES * MAX_ENTRIES * 3 // 7):
        latest |= {(type(r), r.number): r for r in season.step("rate", number)[0]}
    packed = [msgspec.Raw(msgspec.msgpack.encode(record)) for record in latest.values()]
    entries = [Entry(revision, 1, record) for revision, record in enumerate(packed, start=1)]
    for first in range(0, BATCHES * MAX_ENTRIES, MAX_ENTRIES):
        batch = Records(epoch=EPOCH, entries=tuple(entries[first : first + MAX_ENTRIES]))
        yield seal(key.trap, key.key, batch)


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


def insert_bare(server, rows):
    with closing(server.database.engine.raw_connection()) as connection:
        cursor = connection.cursor()
        if server.database.is_sqlite:
            cursor.execute("BEGIN")
        for table, values in rows.items():
            if server.database.is_sqlite:
                marks = ", ".join("?" * len(values[0]))
                cursor.executemany(f"INSERT INTO {table} VALUES ({marks})", values)
            else:
                with cursor.copy(f"COPY {table} FROM STDIN") as copy:
                    for row in values:
                        copy.write_row(row)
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


def measure(engine, new_settings):
    with ExitStack() as stack:
        folder, servers = Path(stack.enter_context(tempfile.TemporaryDirectory())), []
        for name in "cba":
            server = stack.enter_context(
                Server.open(write_settings(folder / name, **new_settings()))
            )
            key = enrol(server, "trap")
            with server.database.write() as session:
                series_id_of(session, 1, EPOCH, server.clock())
            servers.append(server)
        untallied, bare, ours = servers
        drop_triggers(untallied)
        ingest, seen, times = Ingest(ours), {}, []
        for envelope in list(envelopes(key)):
            ingest_s = seconds(ingest.reply_to, "trap", envelope)
            rows = take_new_rows(ours, seen)
            times.append((ingest_s, *(seconds(insert_bare, s, rows) for s in (bare, untallied))))
    ours, *others = (MAX_ENTRIES / median(column) for column in zip(*times, strict=True))
    beside = "".join(f"{rate:14,.0f} ({ours / rate:.2f})" for rate in others)
    print(f"{engine:12}{ours:10,.0f}{beside}", flush=True)


if __name__ == "__main__":
    print(f"{'records/s':12}{'ingest':>10}{'bare (ratio)':>21}{'bare, no triggers':>21}")
    measure("SQLite", dict)
    with running_postgres(durable=True) as postgres:
        postgres.execute("ALTER SYSTEM SET autovacuum = off")  # its processes come and go
        postgres.execute("SELECT pg_reload_conf()")
        measure("PostgreSQL", lambda: {"database": postgres.new_database()})

"""Many traps connect at once, and then all drain a week's backlog, while the dashboard is used.

    python -m benchmarks.fleet.load [TRAPS] [DAYS] [INGEST_PROCESSES]

The server is `trapline serve`, with Mosquitto and TLS on loopback: one process on SQLite or, given
a number of ingest processes, several on PostgreSQL. Each trap is the real store and link with a
made-up backlog, and backs off as the firmware does, up to a minute.
"""

import logging
import os
import random
import re
import resource
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import takewhile
from pathlib import Path
from statistics import median
from subprocess import PIPE, Popen

import httpx
import psutil
from benchmarks.fleet import season
from benchmarks.fleet.rig import configure, link_of
from benchmarks.fleet.services import running_postgres
from benchmarks.fleet.victims import processes
from sqlmodel import func, select

from trapline.device.store.store import Store
from trapline.device.sync.connection import Connection
from trapline.device.sync.courier import CALL_S
from trapline.server.context import Server
from trapline.server.records import TABLES
from trapline.server.sync.enrolment import enrol

_TRAPS_IN_A_PROCESS = 100  # paho waits with select(), which takes no more than 1,024 files
_LONGEST_S = 3600
_LONGEST_PAUSE_S = 60  # the firmware's is 20 minutes, which would only make the run longer
_LOOK_EVERY_S = 3
_PAGES = ("/", "/traps/1")


def _traps(folder, keys, captures, stages, results):
    logging.disable()
    stores = [Store(folder / key.trap) for key in keys]
    for store, key in zip(stores, keys, strict=True):
        season.live(store, key.trap, captures, at_once=captures)
    stages.wait()
    with ExitStack() as stack:
        for key in keys:
            stack.enter_context(closing(Connection(key, _LONGEST_S)))
        stages.wait()
        stages.wait()
    with ThreadPoolExecutor(len(keys)) as threads:
        results.put(list(threads.map(_drain, stores, keys)))


def _drain(store, key):
    """Why each call fell short, if any did."""
    problems, pause_s = Counter(), 30
    with closing(link_of(store, key)) as link:
        while not (outcome := link.sync_once(CALL_S)).drained:
            problems[outcome.problem or "the call's time ran out"] += 1
            if outcome.problem:
                time.sleep(pause_s * random.uniform(0.5, 1))
                pause_s = min(2 * pause_s, _LONGEST_PAUSE_S)
    return problems


def _serve(stack, data, *options):
    """Its process, and what it prints as it starts."""
    command = [sys.executable, "-m", "trapline.cli", "serve", "--data", data, *options]
    # The crops are noise, so the server is to find no encoder to identify them with.
    no_encoder = os.environ | {"HF_HUB_CACHE": str(data / "no-cache")}
    process = stack.enter_context(Popen(command, stdout=PIPE, text=True, env=no_encoder))
    stack.callback(process.terminate)
    greeting = takewhile(lambda line: "Ctrl+C" not in line, process.stdout)
    return psutil.Process(process.pid), "".join(greeting)


def _browser(greeting):
    link = re.search(r"(http://[^/]+)/\S+", greeting)
    client = httpx.Client(base_url=link[1], timeout=_LONGEST_S, trust_env=False)
    client.get(link[0])
    return client


def _page_times(client):
    return [client.get(page).raise_for_status().elapsed.total_seconds() for page in _PAGES]


def _records(server):
    with server.database.read() as session:
        return sum(session.exec(select(func.count()).select_from(t)).one() for t in TABLES.values())


def _cpu_s(process):
    return sum(process.cpu_times()[:2])


def _expected(traps, captures):
    """How many records and images."""
    steps = [season.step("any", number) for number in range(1, captures + 1)]
    records = {(type(record), record.number) for records, _ in steps for record in records}
    return traps * len(records), traps * sum(len(images) for _, images in steps)


def _start_traps(folder, keys, captures):
    shares = [keys[n : n + _TRAPS_IN_A_PROCESS] for n in range(0, len(keys), _TRAPS_IN_A_PROCESS)]
    stages, results = processes.Barrier(len(shares) + 1, timeout=_LONGEST_S), processes.Queue()
    for share in shares:
        arguments = folder, share, captures, stages, results
        processes.Process(target=_traps, args=arguments, daemon=True).start()
    return stages, results


def _watch(server, parts, client, results, traps, records):
    """Use the dashboard until every trap has drained, and print what that took."""
    began, spent_s = time.monotonic(), [_cpu_s(part) for part in parts]
    drained, pages, counts_s, memory = [], [], None, 0
    while len(drained) < traps and time.monotonic() - began < _LONGEST_S:
        pages.append(_page_times(client))
        memory = max(memory, sum(part.memory_info().rss for part in parts[1:]))
        if counts_s is None and _records(server) >= records:
            counts_s = time.monotonic() - began
        time.sleep(_LOOK_EVERY_S)
        while not results.empty():
            drained += results.get()
    took_s = time.monotonic() - began
    broker_s, *server_s = (_cpu_s(part) - s for part, s in zip(parts, spent_s, strict=True))
    print(f"{len(drained):,} traps drained in {took_s:.0f} s; counts in {counts_s or took_s:.0f} s")
    for problem, calls in sum(drained, Counter()).most_common():
        print(f"  {calls:,} calls: {problem}")
    print(f"server: {sum(server_s):.0f} CPU s, {memory / 1e6:.0f} MB; broker: {broker_s:.0f} CPU s")
    after = [_page_times(client) for _ in range(5)]
    for place, page in enumerate(_PAGES):
        busy, idle = ([times[place] for times in looks] for looks in (pages, after))
        print(f"{page}: median {median(busy):.2f} s, worst {max(busy):.2f} s", end="")
        print(f" of {len(busy)} looks; afterwards {median(idle):.2f} s")


def main(traps=1000, days=7, ingests=0):
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (4096, most_files))
    records, images = _expected(traps, days * season.A_DAY)
    with ExitStack() as stack:
        folder, settings = Path(stack.enter_context(tempfile.TemporaryDirectory())), {"port": 0}
        if ingests:
            postgres = stack.enter_context(running_postgres(durable=True))
            settings["database"] = postgres.new_database()
        server = stack.enter_context(Server.open(configure(folder / "server", **settings)))
        keys = [enrol(server, f"trap-{number}") for number in range(traps)]
        stages, results = _start_traps(folder, keys, days * season.A_DAY)
        apart = ("--only", "broker", "--only", "web", "--only", "work") if ingests else ()
        first, greeting = _serve(stack, server.data, *apart)
        others = [_serve(stack, server.data, "--only", "ingest")[0] for _ in range(ingests)]
        client, (broker,) = stack.enter_context(closing(_browser(greeting))), first.children()

        stages.wait()  # the backlogs are made
        stages.wait()  # all are connected
        at_once = sum(c.laddr.port == keys[0].port for c in broker.net_connections() if c.raddr)
        print(f"connected at once: {at_once:,}; Mosquitto: {broker.memory_info().rss / 1e6:.0f} MB")
        stages.wait()
        _watch(server, [broker, first, *others], client, results, traps, records)
        arrived = _records(server), sum(1 for _ in server.images)
        print(f"records: {arrived[0]:,} of {records:,}; images: {arrived[1]:,} of {images:,}")
        for database in server.data.glob("*.sqlite"):
            print(f"database: {database.stat().st_size / 1e6:,.0f} MB")
    sys.exit(arrived != (records, images))


if __name__ == "__main__":
    from benchmarks.fleet import load  # by this name, the traps' processes can find their work

    load.main(*map(int, sys.argv[1:]))

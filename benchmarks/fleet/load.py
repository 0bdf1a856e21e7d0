"""Many traps connect at once, and then all drain a week's backlog, while the dashboard is used.

    python -m benchmarks.fleet.load [TRAPS] [DAYS] [INGEST_PROCESSES]

The server is `trapline serve`, with Mosquitto and TLS on loopback: one process on SQLite or, given
a number of ingest processes, several on PostgreSQL. Each trap is the real store and link with a
made-up backlog, and backs off as the firmware does.
"""

import logging
import random
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from statistics import median

import httpx
import psutil
from benchmarks.fleet import season
from benchmarks.fleet.rig import LOOPBACK, configure, free_ports, link_of, wait_until
from benchmarks.fleet.services import running_postgres
from benchmarks.fleet.victims import processes
from sqlmodel import func, select

from trapline.device.store.store import Store
from trapline.device.sync.connection import Connection
from trapline.server.access.links import login_link
from trapline.server.context import Server
from trapline.server.records import TABLES
from trapline.server.sync.enrolment import enrol

_TRAPS_IN_A_PROCESS = 125  # paho waits with select(), which takes no more than 1,024 files
_LONGEST_S = 3600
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
    waiting, pause_s = store.outbox.hello(), 30
    with closing(link_of(store, key)) as link:
        while not (outcome := link.sync_once(45)).drained:
            if outcome.problem:
                time.sleep(pause_s * random.uniform(0.5, 1))
                pause_s = min(2 * pause_s, 240)
    return waiting.backlog_bytes


def _serve(stack, data, *options):
    command = [sys.executable, "-m", "trapline.cli", "serve", "--data", data, *options]
    process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL))
    stack.callback(process.terminate)
    return psutil.Process(process.pid)


def _browser(server, url):
    client = httpx.Client(base_url=url, timeout=_LONGEST_S, trust_env=False)
    link = login_link(server, url)

    def log_in():
        with suppress(httpx.ConnectError):
            return client.get(link)

    wait_until(log_in, _LONGEST_S, every_s=0.5)
    return client


def _page_times(client):
    return [client.get(page).raise_for_status().elapsed.total_seconds() for page in _PAGES]


def _records(server):
    with server.database.read() as session:
        return sum(session.exec(select(func.count()).select_from(t)).one() for t in TABLES.values())


def _cpu_s(process):
    return sum(process.cpu_times()[:2])


def main(traps=1000, days=7, ingests=0):
    captures = days * season.A_DAY
    resource.setrlimit(
        resource.RLIMIT_NOFILE, (4096, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    )
    steps = [season.step("any", number) for number in range(1, captures + 1)]
    records = traps * len({(type(r), r.number) for records, _ in steps for r in records})
    images = traps * sum(len(images) for _, images in steps)
    with ExitStack() as stack:
        folder, (port,) = Path(stack.enter_context(tempfile.TemporaryDirectory())), free_ports(1)
        settings = {"port": port}
        if ingests:
            settings["database"] = stack.enter_context(
                running_postgres(durable=True)
            ).new_database()
        server = stack.enter_context(Server.open(configure(folder / "server", **settings)))
        keys = [enrol(server, f"trap-{number}") for number in range(traps)]
        shares = [keys[n : n + _TRAPS_IN_A_PROCESS] for n in range(0, traps, _TRAPS_IN_A_PROCESS)]
        stages, results = processes.Barrier(len(shares) + 1, timeout=_LONGEST_S), processes.Queue()
        for share in shares:
            processes.Process(
                target=_traps, args=(folder, share, captures, stages, results), daemon=True
            ).start()
        apart = ("--only", "broker", "--only", "web", "--only", "work") if ingests else ()
        servers = [_serve(stack, server.data, *apart)]
        servers += [_serve(stack, server.data, "--only", "ingest") for _ in range(ingests)]
        client = stack.enter_context(closing(_browser(server, f"http://{LOOPBACK}:{port}")))
        (broker,) = servers[0].children()

        stages.wait()
        stages.wait()
        at_once = sum(c.laddr.port == keys[0].port for c in broker.net_connections() if c.raddr)
        print(f"connected at once: {at_once:,}; Mosquitto: {broker.memory_info().rss / 1e6:.0f} MB")
        spent_s = -sum(map(_cpu_s, servers)), -_cpu_s(broker)
        stages.wait()
        began, sent, pages, counts_s, memory = time.monotonic(), [], [], None, 0
        while len(sent) < traps and time.monotonic() - began < _LONGEST_S:
            pages.append(_page_times(client))
            memory = max(memory, sum(process.memory_info().rss for process in servers))
            if counts_s is None and _records(server) >= records:
                counts_s = time.monotonic() - began
            time.sleep(5)
            while not results.empty():
                sent += results.get()
        took_s = time.monotonic() - began
        server_s, broker_s = spent_s[0] + sum(map(_cpu_s, servers)), spent_s[1] + _cpu_s(broker)
        idle = [_page_times(client) for _ in range(5)]

        arrived = _records(server), sum(1 for _ in server.images)
        print(f"records: {arrived[0]:,} of {records:,}, all in after {counts_s or took_s:.0f} s")
        print(f"images: {arrived[1]:,} of {images:,}, {sum(sent) / 1e6:.0f} MB, {took_s:.0f} s")
        print(f"server: {server_s:.0f} CPU s, {memory / 1e6:.0f} MB; broker: {broker_s:.0f} CPU s")
        for database in server.data.glob("*.sqlite"):
            print(f"database: {database.stat().st_size / 1e6:,.0f} MB")
        for place, page in enumerate(_PAGES):
            busy = [times[place] for times in pages]
            after = median(times[place] for times in idle)
            print(
                f"{page}: median {median(busy):.2f} s, worst {max(busy):.2f} s; idle {after:.2f} s"
            )
    sys.exit(len(sent) < traps or arrived != (records, images))


if __name__ == "__main__":
    from benchmarks.fleet import load  # by this name, the traps' processes can find their work

    load.main(*map(int, sys.argv[1:]))

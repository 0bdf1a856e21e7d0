"""How long each page and API call takes with 200 traps, a million insects and 5 million captures.

    python benchmarks/browsing.py FOLDER [PART_OF_AN_ADDRESS]

The made-up fleets are built in FOLDER (2.5 GB) on the first run, and kept. There are two ways to
have a tenth: a tenth of the traps, and a tenth of the history. Each figure is the median CPU time
of the server, over HTTP on loopback, with the fleets and an empty FastAPI route taken in turn.
"""

import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from http.client import HTTPConnection
from statistics import median
from urllib.parse import quote

import uvicorn
from fastapi import FastAPI
from large_fleet import CROWDED_NIGHT, DUCT, FLEETS, MOTH_SCREEN, NOW, SPECIES, STICKY_TRAP, kept

from trapline.server.access import credentials
from trapline.server.access.links import login_link
from trapline.server.context import Server
from trapline.server.ports import listen_on
from trapline.server.web.app import create_app

ROUNDS = 5

TRAP, MOTHS = f"/traps/{STICKY_TRAP}", f"/traps/{MOTH_SCREEN}"
CROWDED, QUIET = (CROWDED_NIGHT.date() - timedelta(days=back) for back in (0, 1))
WEEK = f"first={NOW.date() - timedelta(days=20)}&last={NOW.date() - timedelta(days=14)}"
COMMON, RARE, ORDER = SPECIES[0]["species"], SPECIES[60]["species"], SPECIES[0]["order"]
SORTS = ("status", "battery", "recent", "total")
ONE_TRAP = f"trap=trap-{STICKY_TRAP}"
REVIEWS = [
    *("", "page=5", "sort=newest", "sort=likeness", "mode=moth", "group=farm-1", WEEK),
    *(f"show={show}" for show in ("reviewed", "counted", "debris")),
    *(f"taxon={name}" for name in (COMMON, RARE, ORDER)),
    ONE_TRAP,
    *(f"{ONE_TRAP}&{more}" for more in (WEEK, "sort=newest", "sort=likeness", f"taxon={ORDER}")),
    *(f"{ONE_TRAP}&show={show}" for show in ("reviewed", "debris")),
    f"trap=trap-{DUCT}",
]
# Each of these is a page, and under /api a call.
BOTH = [
    TRAP,
    MOTHS,
    f"/traps/{DUCT}",
    *(f"{TRAP}/{tab}" for tab in ("frames", "cards", "health", "deployments")),
    f"{TRAP}/health?days=366",
    f"{MOTHS}/frames?day={QUIET}&frame=30",
    f"{MOTHS}/frames?day={CROWDED}&frame=4000",
    "/individuals",
    "/individuals?after=60000",
    "/individuals?unidentified=true",
    f"/individuals?{WEEK}",
    f"/individuals?trap={STICKY_TRAP}&{WEEK}",
    *(f"/individuals?taxon={name}" for name in (COMMON, RARE, ORDER)),
    f"/individuals?trap={STICKY_TRAP}&taxon={ORDER}",
    f"/individuals?taxon={COMMON}&exact=true",
    "/individuals/60000",
    "/taxa",
    "/taxa?rank=family",
    *(f"/taxa/{name}" for name in (COMMON, RARE, ORDER)),
    f"/taxa/{ORDER}?days=366",
    "/alerts",
    "/updates",
    *(f"/review?{filters}" for filters in REVIEWS),
    "/identification",
]
ADDRESSES = [
    "/",
    *(f"/?sort={sort}" for sort in SORTS),
    "/?q=farm-1",
    f"{TRAP}?days=366",
    f"{TRAP}/days",
    f"{TRAP}/days?days=366",
    f"{TRAP}/manage",
    *("/export", "/upload", "/review/history", "/review/split/60000", f"/duct/{DUCT}"),
    *("/api/imports", "/api/review/actions", "/api/review/taxa?text=ba"),
    *(f"/api/traps/{DUCT}/{call}" for call in ("live", "batches")),
    *BOTH,
    *(f"/api{address}" for address in BOTH),
    *(f"/api/{call}" for call in ("fleet", "map", "traps", "individuals/count")),
    *(f"/api{TRAP}/{call}" for call in ("catch", "catch?days=366", "latest")),
]


@contextmanager
def served(app, token=""):
    """Gives a function that fetches an address, and says how many ms of CPU the server used."""
    web = uvicorn.Server(uvicorn.Config(app, log_level="error", timeout_keep_alive=3600))
    with listen_on("127.0.0.1", 0) as listener:
        thread = threading.Thread(target=web.run, args=[[listener]], daemon=True)
        thread.start()
        connection = HTTPConnection(*listener.getsockname())
        headers = {"authorization": f"Bearer {token}", "accept-encoding": "gzip"}

        def fetch(address):
            before = time.process_time() - time.thread_time()
            connection.request("GET", quote(address, safe="/?&="), headers=headers)
            answer = connection.getresponse()
            answer.read()
            if answer.status != 200:
                raise SystemExit(f"{address} answered {answer.status}")
            return 1000 * (time.process_time() - time.thread_time() - before)

        try:
            yield fetch
        finally:
            connection.close()
            web.should_exit = True
            thread.join()


def fleet_served(stack, folder):
    server = stack.enter_context(Server.open(folder, clock=lambda: NOW))
    login_link(server, "")  # makes the first user
    with server.database.write() as db:
        token = credentials.issue(db, 1, "token", NOW)
    return stack.enter_context(served(create_app(server), token))


def main(folder, wanted=""):
    empty = FastAPI()
    empty.get("/")(lambda: {})
    with ExitStack() as stack:
        fleets = [fleet_served(stack, kept(folder, name)) for name in FLEETS]
        nothing = stack.enter_context(served(empty))
        print(f"{'ms':58}", *(f"{name:>9}" for name in [*FLEETS, "growth", "× empty"]))
        results, baselines = [], []
        for address in (address for address in ADDRESSES if wanted in address):
            rounds = [[fetch(address) for fetch in fleets] for _ in range(1 + ROUNDS)][1:]
            baselines.append(median(nothing("/") for _ in range(3 * ROUNDS)))
            full, *tenths = map(median, zip(*rounds, strict=True))
            results.append((address, full, full / min(tenths), full / baselines[-1]))
            figures = (f"{figure:9.1f}" for figure in (full, *tenths, *results[-1][2:]))
            print(f"{address[:58]:58}", *figures, flush=True)
    print(f"\nAn empty route: {median(baselines):.2f} ms. {len(results)} addresses.")
    for column, title in enumerate(("ms", "growth", "× empty"), 1):
        worst = max(results, key=lambda result: result[column])
        middle = median(result[column] for result in results)
        print(f"{title}: median {middle:.1f}, most {worst[column]:.1f} ({worst[0]})")


if __name__ == "__main__":
    main(*sys.argv[1:])

"""A trap that was out of reach for a month sends it all, in no more memory than three days take.

python -m benchmarks.fleet.backlog
"""

import re
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path

from benchmarks.fleet import season
from benchmarks.fleet.rig import configure, drain, images_named, ingesting, link_of, rows_of
from benchmarks.fleet.victims import processes

from trapline.device.store.store import Store
from trapline.server.context import Server
from trapline.server.sync.enrolment import enrol


def _memory_mb(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def _drain(folder, key):
    before_mb, began_s = _memory_mb("VmRSS"), time.process_time()
    with closing(Store(folder)) as store, closing(link_of(store, key)) as link:
        drain(link, seconds=600)
    return _memory_mb("VmHWM") - before_mb, time.process_time() - began_s


def measure(folder, days, frame_bytes):
    with Server.open(configure(folder / "server")) as server:
        key = enrol(server, "trap")
        with closing(Store(folder / "trap")) as store:
            season.live(store, "trap", days * season.A_DAY, frame_bytes, at_once=season.A_DAY)
            waiting = store.outbox.hello()
        with ingesting(server), ProcessPoolExecutor(1, processes) as trap:
            grown_mb, cpu_s = trap.submit(_drain, folder / "trap", key).result()
        rows = rows_of(server, "trap")
        arrived = sum(map(len, rows.values()))
        return {
            "records": waiting.backlog_records,
            "MB of images": waiting.backlog_bytes / 1e6,
            "whole": arrived == waiting.backlog_records
            and images_named(rows) == set(server.images),
            "trap's CPU s": cpu_s,
            "memory grown, MB": grown_mb,
        }


if __name__ == "__main__":
    from benchmarks.fleet import backlog  # by this name, the trap's process can find its work

    for days in (3, 30):
        with tempfile.TemporaryDirectory() as scratch:
            result = backlog.measure(Path(scratch), days, frame_bytes=2_000_000)
        print(f"{days:2} days:", "; ".join(f"{name} {round(v, 1)}" for name, v in result.items()))

"""Time and memory of each export and of the analysis, on made-up records and on ten times as many.

python benchmarks/exports.py [INDIVIDUALS]
"""

import os
import subprocess
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

PER_TRAP = 5000  # individuals, and twice as many captures
START = datetime(2026, 4, 1, tzinfo=UTC)
ANALYSE = """
import sys, pathlib
from trapline.server.context import Server
from trapline.server.web.analysis_report import Question, analyse
analyse(Server.open(pathlib.Path(sys.argv[1])), Question(), lambda *_: None)
"""


def fill(data, traps):
    from trapline.server.context import Server
    from trapline.server.deployments import Stay, save_deployment
    from trapline.server.records import save_records
    from trapline.server.traps import add_trap, series_id_of
    from trapline.shared.records import Capture, Individual, Waypoint

    times = [START + timedelta(minutes=20 * number) for number in range(2 * PER_TRAP)]
    records = [
        Capture(
            number=number, mode="sticky", time=time, time_source="ntp", card=number // 504 * 504
        )
        for number, time in enumerate(times)
    ]
    for capture in records[::2]:
        at, time = capture.number, capture.time
        seen = {"first_capture": at, "first_seen": time, "last_capture": at, "last_seen": time}
        track = (Waypoint(at, (10, 10, 40, 40)),)
        records.append(Individual(number=at, mode="sticky", card=capture.card, track=track, **seen))
    with Server.open(Path(data)) as server:
        for number in range(traps):
            with server.database.write() as session:
                trap = add_trap(session, f"trap-{number}", START, mode="sticky", imported=True)
                save_deployment(session, trap, Stay(start=START, latitude=49, longitude=2))
                save_records(session, trap, series_id_of(session, trap.id, "e", START), records)


def measured(*arguments):
    """CPU seconds and peak megabytes of a new Python process."""
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return f"{usage.ru_utime + usage.ru_stime:.1f} s, {usage.ru_maxrss / 1000:.0f} MB"


def main(individuals):
    formats = ("csv", "camtrap-dp", "dwca", "coco")
    print("| Individuals | " + " | ".join(formats) + " | Analysis page |\n" + "|---" * 6 + "|")
    for traps in (individuals // PER_TRAP // 10, individuals // PER_TRAP):
        with tempfile.TemporaryDirectory() as data:
            measured(__file__, "--fill", data, str(traps))  # a child's peak starts at its parent's
            export = "-m", "trapline.cli", "export", "--data", data, "--out", f"{data}/out"
            cells = [measured(*export, "--format", name) for name in formats]
            cells.append(measured("-c", ANALYSE, data))
        print(f"| {traps * PER_TRAP:,} | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--fill"]:
        fill(sys.argv[2], int(sys.argv[3]))
    else:
        main(int(sys.argv[1]) if sys.argv[1:] else 100_000)

"""Time and memory of each export and of the analysis, with 100,000 individuals and with a million.

    python benchmarks/exports.py FOLDER

FOLDER keeps the made-up fleets, as for browsing.py. Each figure is a whole command's CPU time and
peak memory. The floor writes the table of individuals as it is, with Python's sqlite3 and csv.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

FORMATS = "csv", "camtrap-dp", "dwca", "coco"
BUILD = "import sys, large_fleet; large_fleet.kept(*sys.argv[1:])"
FLOOR = """
import csv, sqlite3, sys
db = sqlite3.connect(f"{sys.argv[1]}/trapline.sqlite")
names = (row[1] for row in db.execute("PRAGMA table_info(individual)") if row[1] != "packed")
with open(sys.argv[2], "w", newline="") as out:
    csv.writer(out).writerows(db.execute(f"SELECT {', '.join(names)} FROM individual"))
"""
ANALYSE = """
import sys, pathlib
from trapline.server.context import Server
from trapline.server.web.analysis_report import Question, analyse
analyse(Server.open(pathlib.Path(sys.argv[1])), Question(), lambda *_: None)
"""


def measured(*arguments):
    """CPU seconds and peak megabytes of a new Python process. Its peak starts at this one's."""
    command = [sys.executable, *arguments]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, cwd=Path(__file__).parent)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return f"{usage.ru_utime + usage.ru_stime:.1f} s, {usage.ru_maxrss / 1000:.0f} MB"


def main(folder):
    print("| Individuals | Floor |", " | ".join(FORMATS), "| Analysis |\n" + "|---" * 7 + "|")
    for fleet, individuals in (("20 traps", 100_000), ("full", 1_000_000)):
        measured("-c", BUILD, folder, fleet)
        with tempfile.TemporaryDirectory() as scratch:
            data, out = folder / fleet, Path(scratch, "out")
            export = "-m", "trapline.cli", "export", "--data", data, "--out", out, "--format"
            print(f"| {individuals:,} |", end="")
            for run in (
                ("-c", FLOOR, data, out),
                *((*export, f) for f in FORMATS),
                ("-c", ANALYSE, data),
            ):
                print("", measured(*run), "|", end="", flush=True)
        print()


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())

"""Whole commands as users run them, on a usual input and on ten times as much.

.venv-bench/bin/python benchmarks/commands.py
"""

import os
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import cv2

from trapline.shared.simulation.scenes import StillScene

START = datetime(2026, 6, 1, 12, tzinfo=UTC)


def drawn_photos(folder, count):
    """A simulated card at a Sticky Pi's size and pace."""
    folder.mkdir()
    scene = StillScene("sticky", 7, START)
    for number in range(count):
        now = START + timedelta(days=3, minutes=20 * number)
        name = f"0a5bb6f4.{now:%Y-%m-%d_%H-%M-%S}.jpg"
        cv2.imwrite(str(folder / name), cv2.resize(scene.render(now), (2592, 1944)))
    return folder


def row(name, *arguments):
    started = time.perf_counter()
    command = [sys.executable, "-m", "trapline.cli", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{name} failed")
    seconds, cpu_s = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    print(f"| {name} | {seconds:.2f} | {cpu_s:.2f} | {usage.ru_maxrss / 1000:.0f} |", flush=True)


with tempfile.TemporaryDirectory() as scratch:
    print("| Command | s | CPU s | Peak MB |\n| --- | --- | --- | --- |")
    row("`--help`", "--help")
    for count in (30, 300):
        work = Path(scratch, str(count))
        photos, sticky = drawn_photos(work, count), ("--mode", "sticky")
        row(f"`detect`, {count} photos", "detect", *sticky, photos, "--out", work / "found.json")
        row(f"`count`, {count} photos", "count", *sticky, photos, "--json")
        row(f"`count --out`, {count} photos", "count", *sticky, photos, "--out", work / "out")

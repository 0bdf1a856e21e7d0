"""A simulated season of the real firmware, with power cuts, camera hangs, clock steps, a full disk.

    python benchmarks/trap_season.py [--days 90] [--every 20m] [--halt] [--small] [--seed 0]

The faults fall in the first two thirds. The rest is one unbroken run, in which a leak would show.
With --halt the trap sleeps between captures, on its wake alarm. With --small the camera sees a
quarter of the card, which is quicker.
It exits with 1 if any scheduled capture is neither stored nor put down in a gap.
"""

import argparse
import contextlib
import dataclasses
import gc
import json
import logging
import random
import resource
import sys
import tempfile
import time
from bisect import bisect_left
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import psutil

from trapline.device import station
from trapline.device.clock import SimulatedClock
from trapline.device.firmware import Firmware
from trapline.device.hardware.board import board_for
from trapline.device.hardware.guarded_camera import GuardedCamera
from trapline.device.health.watchdog import Watchdog
from trapline.device.store.store import Store
from trapline.shared.health import Gap, Health
from trapline.shared.records import Capture, Individual
from trapline.shared.settings.trap import load_trap_settings
from trapline.shared.vision.picture import Picture

START = datetime(2026, 8, 15, tzinfo=UTC)  # so that the clocks go back during the season
FAULTS = {"power cut": 12, "cut mid-capture": 6, "camera hang": 8, "clock step": 8, "full disk": 3}
WATCHDOG_S = 300
SETTINGS = """
mode = "sticky"
site = {{ timezone = "Europe/Paris" }}
schedule = {{ every = "{every}" }}
camera = {{ kind = "simulated" }}
wiring = {{ flash = 23 }}
power = {{ between_captures = "{power}" }}
storage = {{ quota_mb = 40 }}
"""


class Killed(BaseException):
    """The process is gone, by a power cut or by the watchdog."""


def let_write(allowed):
    """While it is not allowed, the kernel refuses every write to a file."""
    limit = resource.RLIM_INFINITY
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit if allowed else 0, limit))


class Field(SimulatedClock, Watchdog):
    """The trap's clock and its watchdog, and so the place from which things befall it."""

    def __init__(self, days, seed, small):
        SimulatedClock.__init__(self, START)
        self.random, self.seen = random.Random(seed), np.s_[:486, :648] if small else np.s_[:]
        kinds = [kind for kind, count in FAULTS.items() for _ in range(count)]
        self.coming = sorted((START + self.hours(2, days * 16 - 48), kind) for kind in kinds)
        self.hung_until = self.full_until = self.offline_until = self.fed = START
        self.cut_at_next_capture = self.power_is_cut = self.disk_is_full = False
        self.befell, self.shots, self.memory_mb = Counter(), [], []

    def hours(self, least, most):
        return timedelta(hours=self.random.uniform(least, most))

    def feed(self):
        self.fed = self.true_time

    ready = feed

    def wait(self, seconds, alarm=None):
        super().wait(seconds, alarm)
        now = self.true_time
        while (now - START).days >= len(self.memory_mb):
            self.memory_mb.append(psutil.Process().memory_info().rss / 1e6)
        if not self.vouched_by and now >= self.offline_until:
            self.error, self.vouched_by = timedelta(), "ntp"
        if self.coming and now >= self.coming[0][0]:
            self.befall(self.coming.pop(0)[1])
        if self.disk_is_full != (now < self.full_until):
            self.disk_is_full = not self.disk_is_full
            let_write(not self.disk_is_full)
        if (now - self.fed).total_seconds() > WATCHDOG_S:
            self.befell["watchdog restart"] += 1
            self.kill(power=False)

    def befall(self, kind):
        self.befell[kind] += 1
        if kind == "power cut":
            self.kill(power=True)
        elif kind == "cut mid-capture":
            self.cut_at_next_capture = True
        elif kind == "camera hang":
            self.hung_until = self.true_time + self.hours(0.2, 14)
        elif kind == "full disk":
            self.full_until = self.true_time + self.hours(2, 24)
        else:
            self.go_offline(self.error + self.hours(-72, 72))

    def go_offline(self, error):
        self.error, self.vouched_by = error, None
        self.offline_until = self.true_time + self.hours(0, 12)

    def kill(self, *, power):
        self.power_is_cut = power
        let_write(False)  # so that nothing is saved on the way out
        raise Killed

    def restart(self):
        if self.power_is_cut:
            off = self.hours(0.01, 10)
            self.reboot(off)
            self.go_offline(self.error - off)  # there is no clock chip
        else:
            self.true_time += timedelta(seconds=60)
        self.power_is_cut, self.disk_is_full = False, self.true_time < self.full_until
        let_write(not self.disk_is_full)
        self.feed()

    def board(self, settings, clock, data):
        board = board_for(settings, clock, data)
        working = board.camera.capture

        def capture():
            if self.cut_at_next_capture:
                self.cut_at_next_capture = False
                self.kill(power=True)
            if self.true_time < self.hung_until:
                self.true_time += timedelta(seconds=20)
                raise TimeoutError
            self.shots.append(self.true_time)
            shot = working()
            return dataclasses.replace(shot, picture=Picture(shot.picture.pixels()[self.seen]))

        board.camera.capture = capture
        return dataclasses.replace(board, camera=GuardedCamera(lambda: board.camera, 600))


def live_through(field, config, data, end):
    while True:
        firmware = Firmware(config, data, field, watchdog=field, make_board=field.board)
        with contextlib.suppress(Killed, OSError):
            if firmware.run(end) == "stopped":
                return
            asleep = firmware.parts.board.host.wake_alarm - field.now()
            field.befell["halt" if asleep else "reboot for the camera"] += 1
            field.reboot(asleep)
            field.feed()
            field.wait(0)  # for what befell it meanwhile
        if firmware.parts is not None:
            del firmware
            gc.collect()  # as the end of its process would
        field.restart()


def audit(field, config, data, end):
    with contextlib.closing(Store(data)) as store:
        captures, gaps = list(store.records(Capture)), list(store.records(Gap))
        insects = sum(not individual.withdrawn for individual in store.records(Individual))
        reported = {f.kind: f.detail for health in store.records(Health) for f in health.faults}
        stored_mb = store.quota.used_bytes() / 1e6
    schedule = load_trap_settings(config).capture_schedule()
    times, fates = sorted(capture.time for capture in captures), Counter()
    for due in schedule.captures(START, end):
        taken = bisect_left(times, due) < bisect_left(times, due + schedule.every)
        excuses = [f"in a gap: {gap.reason}" for gap in gaps if gap.time <= due <= gap.last]
        ways = ["stored"] * taken + excuses
        fates[ways[0] if len(ways) == 1 else "accounted twice" if ways else "unaccounted"] += 1
    sure = [c.time for c in captures if c.time_source != "estimated" and not c.unusable]
    near = ((t, max(1, bisect_left(field.shots, t))) for t in sure)
    worst = max(min(abs(t - shot) for shot in field.shots[i - 1 : i + 1]) for t, i in near)
    unbroken = field.memory_mb[len(field.memory_mb) * 3 // 4 :]
    return {
        "faults": dict(field.befell),
        "faults reported": reported,
        "scheduled": schedule.count(START, end),
        "fates": dict(fates),
        "stored as failed": sum(capture.unusable == "failed" for capture in captures),
        "time sources": dict(Counter(capture.time_source for capture in captures)),
        "worst error of a time that is not estimated, s": round(worst.total_seconds(), 1),
        "insects": insects,
        "store, MB": round(stored_mb),
        "memory on day 7, MB": round(field.memory_mb[7], 1),
        "memory over the last quarter, MB": [round(mb, 1) for mb in (unbroken[0], unbroken[-1])],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--days", type=int, default=90)
    parser.add_argument("--every", default="20m")
    parser.add_argument("--halt", action="store_true")
    parser.add_argument("--small", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    logging.disable()
    gc.freeze()
    station._NAP_S = 120  # or most of the run goes on waking every ten seconds to find no work
    field = Field(options.days, options.seed, options.small)
    end = START + timedelta(days=options.days)
    with tempfile.TemporaryDirectory() as folder:
        config, data = Path(folder, "trap.toml"), Path(folder, "data")
        config.write_text(
            SETTINGS.format(every=options.every, power="halt" if options.halt else "awake")
        )
        live_through(field, config, data, end)
        result = audit(field, config, data, end)
    result["written a day, MB"] = round(
        psutil.Process().io_counters().write_chars / 1e6 / options.days, 1
    )
    result["processor time, s"] = round(time.process_time())
    print(json.dumps(result) if options.json else "\n".join(f"{k}: {v}" for k, v in result.items()))
    return bool({"unaccounted", "accounted twice"} & result["fates"].keys())


if __name__ == "__main__":
    sys.exit(main())

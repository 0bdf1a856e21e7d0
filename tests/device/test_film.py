import itertools
import sys
import threading
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from trapline.device.capture.film import Film
from trapline.device.capture.pump import Pump, Steady
from trapline.device.clock import SimulatedClock, SystemClock
from trapline.device.firmware import Firmware
from trapline.device.hardware.camera import Shot
from trapline.device.store.store import Store
from trapline.shared.records import Capture, Individual
from trapline.shared.vision.picture import Picture

PICTURE = Picture(np.zeros((8, 8, 3), np.uint8))
CLOCK = SimulatedClock(datetime(2026, 7, 1, tzinfo=UTC))


def steady(stamps_s):
    stamps_s = iter(stamps_s)
    return Steady(lambda: Shot(PICTURE, next(stamps_s)), CLOCK)


def test_frames_that_the_camera_lost_are_counted_and_jitter_is_not():
    film = steady([0, 0.21, 0.39, 1.0, 1.23, 1.6])
    assert [film.next().dropped_before for _ in range(6)] == [0, 0, 0, 2, 0, 1]


@pytest.mark.parametrize("fps", [4.98, 5.02, 7.5, 30])
def test_any_camera_is_thinned_to_five_frames_a_second(fps):
    film = steady(n / fps for n in itertools.count())
    frames = [film.next() for _ in range(1000)]
    dropped = sum(frame.dropped_before for frame in frames)
    assert frames[-1].monotonic_s == pytest.approx(200, rel=0.01)
    assert dropped <= (5 if fps < 5 else 0)


def test_the_camera_never_waits_for_the_count_and_what_is_dropped_is_told(eventually):
    taken, counted, unstick = itertools.count(), [], threading.Event()
    latest = [0]

    def capture():
        latest[0] = next(taken)
        threading.Event().wait(0.001)
        return Shot(PICTURE, latest[0] / 5)

    pump = Pump(Steady(capture, CLOCK), lambda filmed: unstick.wait() and counted.append(filmed))
    eventually(lambda: latest[0] > 50)
    unstick.set()
    eventually(lambda: len(counted) > 20)
    pump.stop()
    dropped = sum(filmed.dropped_before for filmed in counted)
    assert dropped > 40 and len(counted) + dropped == round(counted[-1].monotonic_s * 5) + 1


def test_a_live_duct_counts_on_while_the_disk_hangs(pi, tmp_path, monkeypatch, eventually):
    (tmp_path / "trap.toml").write_text('mode = "duct"\ncamera.size = [320, 180]')
    firmware = Firmware(tmp_path / "trap.toml", tmp_path / "data", SystemClock())
    hanging, unhang, commit, counted = threading.Event(), threading.Event(), Store.commit, []

    def hang(*arguments, **options):
        hanging.set()
        unhang.wait()
        return commit(*arguments, **options)

    monkeypatch.setattr(Store, "commit", hang)
    running = threading.Thread(target=firmware.run, daemon=True)
    running.start()
    try:
        eventually(hanging.is_set)
        count = firmware.parts.recorder.count
        firmware.parts.recorder.count = lambda frame, **kept: counted.append(count(frame, **kept))
        eventually(lambda: len(counted) >= 3)
    finally:
        unhang.set()
        firmware.stop()
        running.join()
    assert pi.configurations[-1]["controls"]["FrameDurationLimits"] == (200_000, 200_000)
    minutes = list(Store(tmp_path / "data").records(Capture))
    assert sum(minute.frames + minute.dropped_frames for minute in minutes) >= 3
    assert minutes[0].preview_sha256


def test_a_simulated_duct_gives_a_record_a_minute_and_stops_with_its_period(make_trap):
    trap = make_trap('schedule = {start = "12:00", end = "12:02"}\nwiring.flash = 23', "duct")
    trap.after(lambda: lit.append(trap.board.pins.levels[23]), seconds=60)
    trap.after(lambda: lit.append(trap.board.pins.levels[23]), seconds=150)
    lit = []
    trap.start().run(trap.clock.now() + timedelta(minutes=3))
    minutes = trap.records(Capture)
    assert len(minutes) == 2 and lit == [True, False]
    assert abs(sum(minute.frames for minute in minutes) - 600) <= 2
    assert not any(minute.dropped_frames for minute in minutes)
    assert any(passage.direction == "forward" for passage in trap.records(Individual))


def test_a_period_s_last_minute_is_reported_though_the_trap_died_as_it_ended(
    make_trap, monkeypatch
):
    schedule = '[schedule]\nstart = "12:00:00"\nend = "12:00:05"'
    trap = make_trap(schedule, "duct", datetime(2026, 7, 1, 12, tzinfo=UTC))
    with monkeypatch.context() as dying, pytest.raises(SystemExit):
        dying.setattr(Film, "pause", sys.exit)
        trap.run(minutes=1)
    assert trap.records(Capture) == []
    trap.run(minutes=1)
    assert [minute.frames for minute in trap.records(Capture)] == [25]

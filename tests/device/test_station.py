import dataclasses
import errno
import json
import socket
from contextlib import closing
from datetime import UTC, datetime, timedelta

import cv2
import numpy as np
import pytest

from trapline.device.hardware.errors import HardwareError
from trapline.device.hardware.sensors import KernelSensors
from trapline.device.health.watchdog import Watchdog
from trapline.device.store import premises
from trapline.device.store.store import Store
from trapline.shared.errors import UserError
from trapline.shared.health import Gap, Health
from trapline.shared.pipeline import Pipeline
from trapline.shared.records import Capture, Individual
from trapline.shared.settings.hardware import WiringSettings

DUSK = datetime(2026, 7, 1, 21, tzinfo=UTC)
NIGHTLY = """
schedule = {start = "19:00", end = "05:00", every = "1h", on_motion = false}
power.between_captures = "halt"
"""
BATTERY = """
wiring = {battery_monitor = "ina219", flash = 23}
power = {low_battery_v = 12.0, empty_battery_v = 11.5}
"""


class Meals(Watchdog):
    def __init__(self, clock):
        self.clock, self.times = clock, []

    def feed(self):
        self.times.append(self.clock.true_time)

    ready = feed


def fail(*_):
    raise HardwareError("a stand-in's fault")


def test_restarts_count_each_insect_once(make_trap, scene):
    trap = make_trap()
    for insects in (3, 3, 4, 4, 4):
        trap.view = lambda insects=insects: scene(insects)
        trap.run(once=True)
        trap.clock.reboot(timedelta(minutes=20))
    assert [insect.already_there for insect in trap.records(Individual)] == [True] * 3 + [False]


@pytest.mark.parametrize("broken", [b"", b"mode = sticky", b'mode = "stiky"', bytes(300), None])
def test_broken_settings_leave_the_last_good_ones_running(make_trap, broken):
    trap = make_trap('schedule.every = "5m"\nwiring = {flash = 23, active_low = 23}')
    trap.run(minutes=1)
    trap.config.unlink() if broken is None else trap.config.write_bytes(broken)
    trap.run(minutes=10)
    assert len(trap.records(Capture)) == 3
    assert "trap.toml" in trap.faults()["settings"]
    assert trap.board.pins.levels[23] is True  # off


def test_settings_that_were_never_good_fall_back_or_are_refused(make_trap, tmp_path):
    trap = make_trap()
    fallback = trap.config.rename(tmp_path / "flashed.toml")
    trap.config.write_text("")
    with pytest.raises(UserError, match="holds no settings"):
        trap.run(minutes=1)
    trap.run(minutes=1, options={"fallback": fallback})
    assert len(trap.records(Capture)) == 1 and "settings" in trap.faults()


def test_a_camera_error_under_the_flash_puts_it_out_and_is_reported(make_trap):
    trap, flash = make_trap("wiring.flash = 23"), []
    trap.view = lambda: fail(flash.append(trap.board.pins.levels[23]))
    trap.after(lambda: flash.append(trap.board.pins.levels[23]), seconds=10)
    trap.run(minutes=1)
    assert flash == [True, True, False]
    assert [capture.unusable for capture in trap.records(Capture)] == ["failed"]
    assert "a stand-in's fault" in trap.faults()["camera"]


def test_the_watchdog_is_fed_only_while_captures_succeed(make_trap, scene):
    trap = make_trap()
    start, meals = trap.clock.true_time, Meals(trap.clock)
    trap.after(lambda: setattr(trap, "view", fail), minutes=10)
    trap.run(minutes=75, options={"watchdog": meals})
    assert meals.times[-1] == start + timedelta(minutes=60)  # the third failure


def test_the_watchdog_speaks_systemds_protocol(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # a socket's path must be short
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("notify")
        watchdog = Watchdog("notify")
        watchdog.ready()
        watchdog.feed()
        assert [systemd.recv(99), systemd.recv(99)] == [b"READY=1", b"WATCHDOG=1"]


def test_a_camera_that_a_restart_does_not_mend_gets_a_reboot(make_trap):
    trap = make_trap('schedule.every = "1h"')
    trap.view = fail
    assert trap.run(hours=7) == "stopped"
    assert trap.run(hours=7) == "halted"
    assert trap.board.host.wake_alarm == trap.clock.now()
    trap.clock.reboot()
    assert trap.run(hours=5) == "stopped"  # and not again at once


def test_the_alarm_reads_19_00_before_a_halt_at_04_59(make_trap):
    trap = make_trap(NIGHTLY, "moth", datetime(2026, 7, 2, 4, 59, tzinfo=UTC))
    assert trap.run() == "halted"
    evening, last = datetime(2026, 7, 2, 19, tzinfo=UTC), trap.records(Health)[-1]
    assert trap.board.host.halted and trap.board.host.wake_alarm == evening
    assert (last.state, last.next_contact, last.next_capture) == ("asleep", evening, evening)


@pytest.mark.parametrize("alarm", [fail, lambda after_s: after_s + 600])
def test_a_trap_whose_alarm_is_wrong_stays_awake_and_says_so(make_trap, alarm):
    trap = make_trap('power.between_captures = "halt"')
    trap.fit = lambda board: setattr(board.host, "set_wake_alarm", alarm)
    assert trap.run(minutes=30) == "stopped"
    assert len(trap.records(Capture)) == 2 and "stays awake" in trap.faults()["power"]


def test_a_halting_trap_misses_no_capture(make_trap):
    trap = make_trap(NIGHTLY.replace('"1h"', '"4h"'), "moth")
    for _ in range(5):
        assert trap.run() == "halted"
        trap.clock.reboot(trap.board.host.wake_alarm - trap.clock.now())
        trap.clock.wait(25)  # for the boot
    assert [capture.time.hour for capture in trap.records(Capture)] == [19, 23, 3, 19]
    assert trap.records(Gap) == []


def test_a_low_battery_stretches_the_interval_and_an_empty_one_halts(make_trap):
    trap = make_trap(BATTERY)
    start = trap.clock.true_time
    for minutes, volts in ((30, 11.9), (170, 11.4)):
        trap.after(
            lambda v=volts: trap.board.sensors.overrides.update(battery_v=v), minutes=minutes
        )
    assert trap.run(hours=9) == "halted"
    taken = [(capture.time - start) // timedelta(minutes=1) for capture in trap.records(Capture)]
    assert taken == [0, 20, 40, 100, 160]
    assert {gap.reason for gap in trap.records(Gap)} == {"battery"}
    assert sum(gap.captures for gap in trap.records(Gap)) == 5
    assert "empty" in trap.faults()["battery"] and trap.board.pins.levels[23] is False

    trap.clock.reboot(timedelta(hours=6))  # and the sun has charged it
    assert trap.run(minutes=50) == "stopped"
    assert len(trap.records(Capture)) == 8 and trap.faults() == {}
    assert {gap.reason for gap in trap.records(Gap)} == {"battery"}


def test_the_lure_warms_up_before_the_period_and_goes_off_after_it(make_trap):
    trap, lure = make_trap(mode="moth", start=DUSK), []
    trap.configure(
        'schedule = {start = "22:00", end = "22:30", warm_up = "15m", on_motion = false}\n'
        'wiring.preset = "mothbox-diy"'
    )
    for minutes in (44, 46, 89, 91):
        trap.after(lambda: lure.append(not trap.board.pins.levels[26]), minutes=minutes)
    trap.run(minutes=95)
    assert lure == [False, True, True, False]
    assert [f"{c.time:%H:%M}" for c in trap.records(Capture)] == ["22:00", "22:10", "22:20"]


def test_a_moth_that_lands_between_set_times_is_captured_but_flicker_is_not(make_trap, scene):
    trap = make_trap(mode="moth", start=DUSK)
    dimmed = (scene(3, True) * 0.75).astype("uint8")
    trap.after(lambda: setattr(trap, "view", lambda: dimmed), seconds=20)
    trap.after(lambda: setattr(trap, "view", lambda: scene(4, True)), seconds=40)
    trap.run(seconds=70)
    assert [(capture.time - DUSK).seconds for capture in trap.records(Capture)] == [0, 40]


@pytest.mark.parametrize(("held", "cards"), [(True, 2), (False, 1)])
def test_holding_the_button_tells_of_a_swap_that_does_not_show(make_trap, scene, held, cards):
    trap = make_trap("wiring.button = 22")
    trap.view = lambda: scene(0)
    if held:
        trap.after(lambda: trap.board.pins.drive(22, True), minutes=190)
        trap.after(lambda: trap.board.pins.drive(22, False), minutes=190, seconds=10)
    trap.run(minutes=230)
    assert len({capture.card for capture in trap.records(Capture)}) == cards


def test_a_failed_sensor_is_reported_and_stops_no_capture(make_trap):
    trap = make_trap()
    sensors = KernelSensors(WiringSettings(i2c_climate="sht3x"), trap.clock, trap.data)
    trap.fit = lambda board: dataclasses.replace(board, sensors=sensors)
    trap.run(minutes=30)
    assert len(trap.records(Capture)) == 2 and "sht3x" in trap.faults()["sensor"]


def test_counts_and_crops_outlast_a_full_disk(make_trap, monkeypatch, scene):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    trap = make_trap()
    trap.after(lambda: monkeypatch.setattr(Store, "commit", full), minutes=10)
    trap.after(lambda: setattr(trap, "view", lambda: scene(4)), minutes=10)
    trap.after(monkeypatch.undo, minutes=70)
    trap.run(minutes=90)
    crops = [crop for insect in trap.records(Individual) for crop in insect.crops]
    with closing(Store(trap.data)) as store:
        assert len(crops) >= 4 and all(store.images.read(crop.sha256) for crop in crops)
    assert [capture.number for capture in trap.records(Capture)] == [1, 2, 3, 4, 5]
    assert any(fault.kind == "disk" for h in trap.records(Health) for fault in h.faults)
    assert trap.faults() == {}


def test_the_ballast_gives_a_store_room_to_open(make_trap, monkeypatch):
    def needing_room(data):
        if (data / "ballast").exists():
            raise OSError(errno.ENOSPC, "No space left on device")
        return Store(data)

    trap = make_trap()
    trap.run(minutes=1)
    assert (trap.data / "ballast").exists()
    monkeypatch.setattr(premises, "Store", needing_room)
    trap.run(minutes=20)
    assert len(trap.records(Capture)) == 2


def test_the_quota_costs_frames_and_no_count(make_trap):
    trap, serial = make_trap('storage.quota_mb = 1\nschedule.every = "1m"'), iter(range(999))
    still = trap.view()
    trap.view = lambda: np.roll(still, next(serial) % 2, 0) + next(serial) // 4
    trap.run(minutes=40)
    assert len(trap.records(Capture)) == 40
    frames = list(trap.data.glob("store/frames/*/*.jpg"))
    assert 0 < len(frames) < 40 and sum(frame.stat().st_size for frame in frames) < 10**6


def test_one_data_folder_serves_one_firmware(make_trap):
    trap = make_trap()
    with trap.start().idle(), pytest.raises(UserError, match="already running"):
        trap.run(minutes=1)


def test_run_once_prints_the_capture(make_trap, trapline):
    done = trapline("run", "--once", "--config", make_trap().config)
    result = json.loads(done.stdout)
    assert done.returncode == 0 and result["capture"]["in_view"] > 0 and not result["halted"]


def test_a_folder_is_replayed_once_and_carried_on_when_it_grows(make_trap, scene, tmp_path):
    trap, photos = make_trap(), tmp_path / "photos"
    photos.mkdir()
    trap.config.write_text('mode = "sticky"\ncamera = {kind = "folder", folder = "photos"}')
    (photos / "20260601110000.jpg").write_bytes(b"")
    for hour, insects in enumerate((3, 3, 4, 4, 4), 12):
        cv2.imwrite(str(photos / f"20260601{hour}0000.jpg"), scene(insects))
        if hour in (13, 16):
            assert trap.run() == trap.run() == "stopped"
    assert [capture.time.hour for capture in trap.records(Capture)] == [12, 13, 14, 15, 16]
    assert len(trap.records(Individual)) == 4 and trap.records(Gap) == []


@pytest.mark.parametrize(("bad_frames", "insects"), [(1, 3), (3, 6)])
def test_a_frame_that_cannot_be_counted_costs_only_itself(
    make_trap, monkeypatch, bad_frames, insects
):
    trap, process, left = make_trap(), Pipeline.process, [MemoryError] * bad_frames

    def failing(pipeline, frame):
        if left and frame.picture:
            raise left.pop()
        return process(pipeline, frame)

    trap.run(minutes=50)
    monkeypatch.setattr(Pipeline, "process", failing)
    trap.run(minutes=140)
    captures, individuals = trap.records(Capture), trap.records(Individual)
    assert [capture.number for capture in captures] == list(range(1, 11))
    assert sum(capture.unusable == "failed" for capture in captures) == bad_frames
    # Three in a row, and counting begins afresh: what is on the card then adds to no rate.
    assert len(individuals) == insects and sum(insect.present for insect in individuals) == 3
    assert all(insect.already_there for insect in individuals)


def test_a_new_region_or_scale_counts_no_insect_again(make_trap):
    trap = make_trap()
    trap.run(minutes=50)
    trap.configure("counting = {region = [0.02, 0.05, 0.9, 0.8], px_per_mm = 8}")
    trap.run(minutes=60)
    assert len(trap.records(Individual)) == 3 and trap.faults() == {}


def test_a_folder_of_two_traps_photos_is_not_tracked_as_one_card(make_trap, scene, tmp_path):
    trap = make_trap()
    trap.config.write_text('mode = "sticky"\ncamera = {kind = "folder", folder = "."}')
    for hour, name in enumerate(["0a5bb6f4", "1b74105a"] * 2, 12):
        cv2.imwrite(str(tmp_path / f"{name}.2026-06-01_{hour}-00-00.jpg"), scene())
    trap.run()
    assert len(trap.records(Individual)) == 6

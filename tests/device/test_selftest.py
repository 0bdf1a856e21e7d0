import json
from datetime import timedelta

import pytest

from trapline.device.clock import SimulatedClock
from trapline.device.firmware import Firmware
from trapline.device.selftest.checks import check_trap


def test_check_times_both_runtimes_and_names_every_part(make_trap, trapline):
    done = trapline("check", "--json", "--config", make_trap().config)
    report = json.loads(done.stdout)
    details = {finding["part"]: finding["detail"] for finding in report["findings"]}
    assert done.returncode == 0 and report["passed"]
    assert {"camera", "lights", "sensors", "clock", "disk", "model", "link"} <= details.keys()
    assert "onnx" in details["model"] and "litert" in details["model"]
    assert "not timed" not in details["model"]


def test_each_failure_comes_with_its_cure(make_trap, scene):
    trap = make_trap(
        'wiring.battery_monitor = "ina219"\npower.low_battery_v = 12\n'
        'site = {latitude = 80, longitude = 0}\nschedule.start = "sunset"'
    )
    trap.view = lambda: scene() // 60
    trap.clock.error, trap.clock.vouched_by = timedelta(days=-9), None
    trap.fit = lambda board: board.sensors.overrides.update(battery_v=11, under_voltage=1)
    with trap.start().idle() as parts:
        troubles = {f.part: f.mend for f in check_trap(parts) if f.verdict != "ok"}
    assert troubles.keys() >= {"picture", "supply", "battery", "clock", "schedule"}
    assert all(troubles.values()) and "lens cap" in troubles["picture"]


@pytest.mark.parametrize(("lit_at", "verdict"), [("1", "ok"), ("0", "fail"), ("never", "warn")])
def test_the_camera_tells_whether_the_flash_is_wired_the_right_way_round(
    pi, make_trap, scene, lit_at, verdict
):
    trap = make_trap()
    trap.config.write_text('mode = "sticky"\nwiring.flash = 23\ncamera.size = [320, 240]')
    pi.view = lambda: scene() // (1 if pi.levels(23)[-1] == lit_at else 2)
    with Firmware(trap.config, trap.data, SimulatedClock(trap.clock.now())).idle() as parts:
        [flash] = [finding for finding in check_trap(parts) if finding.part == "flash"]
    assert flash.verdict == verdict


def test_a_missing_camera_fails_the_check_with_status_1(pi, trapline, tmp_path):
    (tmp_path / "trap.toml").write_text('mode = "sticky"')
    done = trapline("check", cwd=tmp_path)
    assert done.returncode == 1 and "reseat both ends of the ribbon cable" in done.stdout

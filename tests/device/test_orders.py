"""The firmware against the real server, through its broker and on a stick."""

import io
import os
import subprocess
import sys
import zipfile
from contextlib import ExitStack
from datetime import timedelta

import msgspec
import pytest
from sqlmodel import select

from trapline.cli.flash.software import own_wheel
from trapline.device import firmware
from trapline.device.sync.link import Link, Outcome
from trapline.device.updates.releases import Releases
from trapline.server.context import Server
from trapline.server.serving import Part, serving
from trapline.server.sync import orders
from trapline.server.sync.collect import collect
from trapline.server.sync.enrolment import enrol
from trapline.server.tables import CaptureRow
from trapline.shared.bundle import Bundle, write_bundle
from trapline.shared.records import Capture

HALTING = 'power.between_captures = "halt"'
TIMER = 'power.between_captures = "timer"\nwiring.power_off = 17'


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with ExitStack() as stack:
        server = stack.enter_context(Server.open(tmp_path_factory.mktemp("server")))
        parts = stack.enter_context(serving(server, [Part.BROKER, Part.INGEST], broker_port=0))
        assert parts.subscribed.wait(120)
        yield server, parts.broker_port


class Fleet:
    def __init__(self, server, trap, name):
        self.server, self.trap = server, trap
        with server.database.read() as session:
            self.traps = orders.traps_in(session, name)

    def push(self, function, *arguments):
        function(self.server, self.traps, *arguments, "test")

    def answer(self):
        with self.server.database.read() as session:
            order = orders.latest_orders(session, self.traps[0])[-1]
            return order.state, order.detail

    def captures(self):
        with self.server.database.read() as session:
            return session.exec(select(CaptureRow).filter_by(trap_id=self.traps[0].id)).all()


@pytest.fixture
def fleet(running, make_trap, tmp_path):
    def enrolled(settings="", **options):
        server, port = running
        name = f"trap-{os.urandom(4).hex()}"
        credentials = msgspec.structs.replace(enrol(server, name, "", **options), port=port)
        (tmp_path / "key.json").write_bytes(credentials.to_json())
        return Fleet(server, make_trap(f'server.credentials = "key.json"\n{settings}'), name)

    return enrolled


def wheel_with(name):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(name, "")
    return packed.getvalue(), "trapline-9.0-py3-none-any.whl"


def test_pushed_settings_are_applied_and_outlast_a_restart(fleet):
    fleet = fleet()
    fleet.push(orders.push_settings, {"schedule": {"every": "5m"}})
    fleet.trap.run(minutes=1)
    assert fleet.answer() == ("applied", "")
    fleet.trap.run(minutes=10)
    assert len(fleet.captures()) == 3


def test_the_latest_word_on_a_setting_wins(fleet):
    fleet = fleet()
    fleet.push(orders.push_settings, {"schedule": {"every": "5m"}, "storage": {"quota_mb": 99}})
    fleet.trap.run(minutes=1)
    with fleet.trap.config.open("a") as notepad:
        notepad.write('schedule.every = "30m"')
    with fleet.trap.start().idle() as parts:
        assert (parts.settings.schedule.every, parts.settings.storage.quota_mb) == ("30m", 99)


def test_settings_that_fail_the_self_test_are_rolled_back(fleet):
    fleet = fleet()
    fleet.push(orders.push_settings, {"camera": {"exposure_us": 10}})
    fleet.trap.run(minutes=25)
    assert fleet.answer() == ("rolled_back", "the self-test failed: the picture is dark")
    assert [capture.unusable for capture in fleet.trap.records(Capture)] == [None, None]
    assert "the picture is dark" in fleet.trap.faults()["update"]


def test_settings_that_lose_the_server_are_rolled_back(fleet, monkeypatch):
    fleet, sync_once = fleet(), Link.sync_once

    def unless_budgeted(link, seconds):
        return Outcome(problem="no") if link._settings.daily_budget_mb else sync_once(link, seconds)

    monkeypatch.setattr(Link, "sync_once", unless_budgeted)
    fleet.push(orders.push_settings, {"server": {"daily_budget_mb": 1}})
    fleet.trap.run(minutes=10)
    assert fleet.answer() == ("rolled_back", "the server could not be reached afterwards")


def test_settings_that_crash_the_firmware_are_rolled_back(fleet, monkeypatch):
    fleet, assemble = fleet(), firmware.assemble

    def crashing(settings, *rest):
        if settings.counting.px_per_mm:
            raise MemoryError
        return assemble(settings, *rest)

    monkeypatch.setattr(firmware, "assemble", crashing)
    fleet.push(orders.push_settings, {"counting": {"px_per_mm": 3}})
    for _ in range(2):
        with pytest.raises(MemoryError):
            fleet.trap.run(minutes=1)
    fleet.trap.run(minutes=1)
    assert fleet.answer() == ("rolled_back", "the trap crashed during its self-test")


def test_a_good_model_is_kept_and_one_that_is_no_model_is_rolled_back(fleet, tmp_path):
    fleet, good = fleet(), Bundle.load("sticky-detector")
    fleet.push(orders.push_model, good.pack())
    fleet.trap.run(minutes=1)
    assert fleet.answer() == ("applied", "")
    [kept] = (fleet.trap.data / "models").iterdir()

    write_bundle(tmp_path / "bad", "detector", "bad", good.manifest.settings, {"model.onnx": b"?"})
    fleet.push(orders.push_model, Bundle.load(tmp_path / "bad").pack())
    fleet.trap.run(minutes=1)
    assert fleet.answer()[0] == "rolled_back"
    assert fleet.trap.firmware.parts.settings.counting.model == kept
    assert list((fleet.trap.data / "models").iterdir()) == [kept]


def test_commands_are_obeyed_once(fleet):
    fleet = fleet()
    fleet.push(orders.command, "new_card")
    fleet.push(orders.command, "capture_now")
    for _ in range(2):
        fleet.trap.run(minutes=1)
    assert fleet.answer() == ("applied", "")
    assert [capture.test for capture in fleet.captures()] == [False, True]


@pytest.mark.parametrize("starts", [True, False])
def test_new_software_is_kept_only_if_it_starts_and_passes(fleet, starts):
    fleet = fleet()
    folder = fleet.trap.data / "releases"
    fleet.push(orders.push_software, *wheel_with("trapline/device/firmware.py"))
    assert fleet.trap.run(options={"releases": Releases(folder, "")}) == "relaunch"
    running = (folder / "trial").readlink().name if starts else ""  # the launcher's choice
    fleet.trap.run(minutes=1, options={"releases": Releases(folder, running)})
    assert fleet.answer()[0] == ("applied" if starts else "rolled_back")
    assert (folder / "current").exists() == starts and not (folder / "trial").exists()


def test_new_software_that_needs_a_missing_library_is_rolled_back(fleet, monkeypatch):
    fleet = fleet()
    folder = fleet.trap.data / "releases"
    fleet.push(orders.push_software, *wheel_with("trapline/device/firmware.py"))
    fleet.trap.run(options={"releases": Releases(folder, "")})
    monkeypatch.delitem(sys.modules, "trapline.device.setup.server", raising=False)
    monkeypatch.setitem(sys.modules, "http.server", None)  # which only the set-up page uses
    new = Releases(folder, (folder / "trial").readlink().name)
    assert fleet.trap.run(minutes=1, options={"releases": new}) == "relaunch"
    fleet.trap.run(minutes=1, options={"releases": Releases(folder, "")})
    assert fleet.answer()[0] == "rolled_back" and "http.server" in fleet.answer()[1]


def test_a_wheel_of_something_else_is_refused(fleet):
    fleet = fleet()
    fleet.push(orders.push_software, *wheel_with("other.py"))
    fleet.trap.run(minutes=1, options={"releases": Releases(fleet.trap.data / "releases", "")})
    assert fleet.answer() == ("refused", "the file is not a trapline wheel")


def test_a_staged_release_runs_in_place_of_the_installed_one(tmp_path):
    (tmp_path / "wheel").write_bytes(own_wheel()[1])
    Releases(tmp_path, "").stage(tmp_path / "wheel", "new")
    where = "import trapline.device as d, trapline.weights as w; print(d.__file__, w.__file__)"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "trial")}
    found = subprocess.check_output([sys.executable, "-P", "-c", where], env=environment, text=True)
    assert [path.startswith(str(tmp_path)) for path in found.split()] == [True, True]


def test_one_wake_waits_for_wifi_syncs_takes_its_orders_and_captures_once(fleet, monkeypatch):
    fleet, sync_once = fleet(TIMER), Link.sync_once
    clock = fleet.trap.clock
    clock.error, clock.vouched_by = timedelta(days=-9), None
    monkeypatch.setattr(
        Link,
        "sync_once",
        lambda *call: sync_once(*call) if clock.monotonic_s() > 20 else Outcome(problem="no Wi-Fi"),
    )
    fleet.push(orders.push_settings, {"counting": {"px_per_mm": 15}})
    assert fleet.trap.run() == "halted"
    assert clock.monotonic_s() < 60 and fleet.answer() == ("applied", "")
    [capture] = fleet.captures()
    assert capture.time_source == "corrected"
    assert abs(capture.time - fleet.server.clock()) < timedelta(minutes=5)


def test_the_alarm_is_set_again_after_the_server_has_set_the_clock_chip(fleet, monkeypatch):
    trap, asked = fleet(HALTING).trap, []

    def tell_the_time(*_):
        trap.clock.error = timedelta(days=-9)  # the system's, while the trap's own is right
        trap.clock.vouched_by = None
        return Outcome(reached=True, drained=True, server_time=trap.clock.true_time)

    def fit(board):
        board.host.set_clock = lambda time: asked.append("clock")
        board.host.set_wake_alarm = lambda after_s: asked.append("alarm") or after_s

    monkeypatch.setattr(Link, "sync_once", tell_the_time)
    trap.fit = fit
    assert trap.run() == "halted"
    assert asked == ["alarm", "clock", "alarm"]


def test_a_server_on_the_trap_itself_does_not_vouch_for_its_clock(fleet, pi):
    fleet = fleet()
    trap = fleet.trap
    trap.config.write_text('mode = "sticky"\nserver.credentials = "key.json"')
    trap.clock.vouched_by = None
    firmware.Firmware(trap.config, trap.data, trap.clock).run(once=True)
    assert [capture.time_source for capture in fleet.captures()] == ["untrusted"]


def test_a_trap_out_of_range_seldom_waits_for_its_network(fleet, monkeypatch):
    trap, awake_s = fleet(HALTING).trap, []
    monkeypatch.setattr(Link, "sync_once", lambda *_: Outcome(problem="no Wi-Fi"))
    for _ in range(9):
        assert trap.run() == "halted"
        awake_s.append(trap.clock.monotonic_s())
        trap.clock.reboot(trap.board.host.wake_alarm - trap.clock.now())
    assert 40 < max(awake_s) <= 60 and awake_s[-2:] == [0, 0]


def test_a_stick_carries_counts_away_and_settings_back(fleet, tmp_path):
    fleet, stick = fleet("wiring.status = 4", usb_only=True), tmp_path / "stick"
    stick.mkdir()
    fleet.push(orders.push_settings, {"schedule": {"every": "5m"}})
    collect(fleet.server, stick)
    trap = fleet.trap
    trap.after(lambda: setattr(trap.board.host, "stick", stick), minutes=25)
    trap.run(minutes=27)
    assert trap.firmware.parts.settings.schedule.every == "5m"
    collect(fleet.server, stick)
    assert len(fleet.captures()) >= 2

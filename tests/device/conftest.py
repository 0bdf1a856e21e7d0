import dataclasses
import sys
import time
from collections import deque
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest

from trapline.device.clock import SimulatedClock
from trapline.device.firmware import Firmware
from trapline.device.hardware.board import board_for
from trapline.device.hardware.simulated_camera import SimulatedCamera
from trapline.device.store.store import Store
from trapline.shared.health import Health
from trapline.shared.simulation.insects import draw_fly, draw_moth, paste

NOON = datetime(2026, 7, 1, 12, tzinfo=UTC)
STAND_INS = Path(__file__).parent / "stand_ins"


@cache
def small_scene(insects=3, moths=False):
    """Small, so that the real detector costs a test little."""
    random = np.random.default_rng(1)
    colour = (232, 226, 228) if moths else (45, 205, 222)
    pixels = (random.normal(0, 1.2, (480, 640, 1)) + colour).astype(np.uint8)
    for n in range(insects):
        sprite = draw_moth(random, 70) if moths else draw_fly(random, 45)
        paste(pixels, sprite, 50 + 190 * (n % 3), 50 + 200 * (n // 3))
    return pixels


class Trap:
    """The real firmware on a simulated board and clock. Each `run` is a new start."""

    def __init__(self, folder, mode, settings, start):
        self.config, self.data = folder / "trap.toml", folder / "trap-data"
        self.mode, self.clock = mode, SimulatedClock(start)
        self.view = lambda: small_scene(moths=mode == "moth")
        self.fit = lambda board: board  # a test's changes to the board
        self.configure(settings)

    def configure(self, settings):
        self.config.write_text(f'mode = "{self.mode}"\ncamera.kind = "simulated"\n{settings}\n')

    def start(self, **options):
        self.firmware = Firmware(
            self.config, self.data, self.clock, make_board=self._board, **options
        )
        return self.firmware

    def run(self, *, once=False, options=None, **span):
        """For a span by the true clock, whatever the trap takes the time to be."""
        firmware, end = self.start(**options or {}), self.clock.true_time + timedelta(**span)
        wait = self.clock.wait

        def wait_or_stop(seconds, alarm=None):
            wait(seconds, alarm)
            if span and self.clock.true_time >= end:
                firmware.stop()

        self.clock.wait = wait_or_stop
        try:
            return firmware.run(once=once)
        finally:
            self.clock.wait = wait

    def after(self, action, **span):
        """Have `action` done once, when that much true time has passed."""
        due, wait, left = self.clock.true_time + timedelta(**span), self.clock.wait, [action]

        def wait_then_act(seconds, alarm=None):
            wait(seconds, alarm)
            if left and self.clock.true_time >= due:
                left.pop()()

        self.clock.wait = wait_then_act

    def records(self, kind):
        with closing(Store(self.data)) as store:
            return list(store.records(kind))

    def faults(self):
        return {fault.kind: fault.detail for fault in self.records(Health)[-1].faults}

    def _board(self, settings, clock, data):
        board = board_for(settings, clock, data)
        if self.mode != "duct":
            camera = SimulatedCamera(lambda: self.view(), clock)
            board = dataclasses.replace(board, camera=camera)
        self.board = self.fit(board) or board
        return self.board


@pytest.fixture
def make_trap(tmp_path):
    return lambda settings="", mode="sticky", start=NOON: Trap(tmp_path, mode, settings, start)


@pytest.fixture
def scene():
    return small_scene


@pytest.fixture
def pi(tmp_path, monkeypatch):
    """Stand-ins for picamera2 and RPi.GPIO, here and in child processes. Gives the camera's rig."""
    header = tmp_path / "header"
    header.mkdir()
    monkeypatch.setenv("STAND_IN_GPIO", str(header))
    monkeypatch.setenv("PYTHONPATH", str(STAND_INS))
    monkeypatch.syspath_prepend(STAND_INS)
    import picamera2

    picamera2.plug_in(small_scene, header=header)
    picamera2.rig.levels = lambda pin: (header / str(pin)).read_text()  # every one, in order
    yield picamera2.rig
    picamera2.rig.unhang.set()
    for name in ("picamera2", "libcamera", "RPi", "RPi.GPIO"):
        sys.modules.pop(name, None)


@pytest.fixture
def eventually():
    def wait_for(condition):
        deadline = time.monotonic() + 120
        while not (result := condition()):
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.02)
        return result

    return wait_for


class Webcam:
    """Stands in for cv2.VideoCapture on Video4Linux, whose buffers hold old frames."""

    plugged_in, path = True, "/dev/video0"

    def __init__(self, path, api):
        self._set = {cv2.CAP_PROP_FOCUS: -1}
        self._opened = self.plugged_in and path == self.path
        self._buffers = deque([np.zeros((480, 640, 3), np.uint8)] * 4)

    def isOpened(self):
        return self._opened

    def set(self, name, value):
        if name != cv2.CAP_PROP_FOCUS:
            self._set[name] = value

    def get(self, name):
        return self._set[name]

    def read(self):
        if not self.plugged_in:
            return False, None
        manual = self._set[cv2.CAP_PROP_AUTO_EXPOSURE] == 1
        light = self._set[cv2.CAP_PROP_EXPOSURE] / 250 if manual else 1
        self._buffers.append(cv2.convertScaleAbs(small_scene(), alpha=light))
        size = self._set[cv2.CAP_PROP_FRAME_WIDTH], self._set[cv2.CAP_PROP_FRAME_HEIGHT]
        return True, cv2.resize(self._buffers.popleft(), tuple(map(min, size, (1280, 960))))

    grab = read

    def release(self):
        self._opened = False


@pytest.fixture
def webcam(monkeypatch, tmp_path):
    monkeypatch.setattr("trapline.device.hardware.usb_camera._LASTING_NAMES", tmp_path)
    monkeypatch.setattr(Webcam, "plugged_in", True)
    monkeypatch.setattr(cv2, "VideoCapture", Webcam)
    return Webcam

"""Stands in for picamera2 0.3.38, with its pitfalls and the ways in which a camera fails."""

import threading
import time
from collections import deque
from types import SimpleNamespace

import cv2
import numpy as np

CONTROL_LAG_FRAMES = 4
LENS_STEP_DIOPTRES = 1.5  # the most that it moves in a frame
CAMERA_MEMORY_BYTES = 256 * 2**20  # a Zero 2 W's
RIGHT_LIGHT = 20_000  # exposure times gain

_NOISE = np.random.default_rng(0)
rig = SimpleNamespace()


def plug_in(view=None, **changes):
    """`fault` is None, "unplugged", "stalled" (frames stop) or "hung" (no call returns)."""
    rig.__dict__.update(
        view=view,
        sensor=(720, 540),
        sharpest_dioptres=None,  # a fixed lens
        fault=None,
        unhang=threading.Event(),
        open_cameras=0,
        configurations=[],
    )
    rig.__dict__.update(changes)


plug_in(fault="unplugged")


class Picamera2:
    def __init__(self, camera_num=0):
        if camera_num > 0 or rig.fault == "unplugged":
            raise RuntimeError(f"No camera number {camera_num} found")
        if rig.open_cameras:
            raise RuntimeError("Camera __init__ sequence did not complete.")
        rig.open_cameras += 1
        self.sensor_resolution = rig.sensor
        names = ["ExposureTime", "AnalogueGain", "AwbEnable", "ColourGains", "FrameDurationLimits"]
        self.camera_controls = dict.fromkeys(names, (0, 1, 0))
        if rig.sharpest_dioptres is not None:
            self.camera_controls |= {"AfMode": (0, 2, 0), "LensPosition": (0.0, 15.0, 1.0)}
        self._asked, self._held, self._job_pending, self._started = {}, 0, False, False

    def create_still_configuration(self, main, lores, controls, buffer_count=1):
        return {"main": main, "lores": lores, "controls": controls, "buffer_count": buffer_count}

    def create_video_configuration(self, main, lores, controls, colour_space, buffer_count=6):
        return self.create_still_configuration(main, lores, controls, buffer_count)

    def configure(self, config):
        main, lores = config["main"]["size"], config["lores"]["size"]
        if not all(type(size) is tuple and not (size[0] | size[1]) % 2 for size in (main, lores)):
            raise RuntimeError("size in stream should be an even (width, height) tuple")
        if lores[0] > main[0] or lores[1] > main[1] or config["lores"]["format"] != "YUV420":
            raise RuntimeError("lores stream must be YUV, and may not exceed main")
        if config["buffer_count"] * main[0] * main[1] * 4.25 > CAMERA_MEMORY_BYTES:
            raise OSError(12, "Cannot allocate memory")
        self._config, self._lens = config, 1.0
        rig.configurations.append(config)
        self.set_controls(config["controls"])
        self._in_flight = deque([dict(self._asked)] * CONTROL_LAG_FRAMES)

    def set_controls(self, controls):
        for name in controls.keys() - self.camera_controls.keys():
            raise RuntimeError(f"Control {name} is not advertised by libcamera")
        self._asked |= controls

    def start(self):
        self._started = True

    def capture_request(self, wait=None, flush=None):
        assert self._started and flush in (True, None)
        if rig.fault == "hung":
            rig.unhang.wait()
        if rig.fault or self._held >= self._config["buffer_count"]:
            self._job_pending = True
            assert wait not in (None, True), "with no time-out, this would wait for ever"
            raise TimeoutError
        stamp_s = time.monotonic()
        if limits := self._asked.get("FrameDurationLimits"):
            time.sleep(rest_s := -stamp_s % (limits[0] / 1e6))
            stamp_s += rest_s
        self._in_flight.append(dict(self._asked))
        self._held += 1
        controls = self._in_flight.popleft()
        way = controls.get("LensPosition", self._lens) - self._lens
        self._lens = round(self._lens + np.clip(way, -LENS_STEP_DIOPTRES, LENS_STEP_DIOPTRES), 4)
        return _Request(self, controls | {"LensPosition": self._lens}, stamp_s)

    def cancel_all_and_flush(self):
        self._job_pending = False

    def close(self):
        assert not self._job_pending, "this would wait for ever behind the job that timed out"
        if rig.fault == "hung":
            rig.unhang.wait()
        rig.open_cameras -= 1


class _Request:
    def __init__(self, camera, controls, stamp_s):
        self._camera, self._controls, self._stamp_s = camera, controls, stamp_s
        self.config = camera._config

    def get_metadata(self):
        gain = self._controls["AnalogueGain"] or 1.0
        return {
            "ExposureTime": self._controls["ExposureTime"] or round(RIGHT_LIGHT / gain),
            "AnalogueGain": gain,
            "ColourGains": self._controls.get("ColourGains", (1.9, 1.6)),
            "LensPosition": self._controls["LensPosition"],
            "SensorTimestamp": round(self._stamp_s * 1e9),
        }

    def make_array(self, name):
        stream, seen = self.config[name], self.get_metadata()
        light = seen["ExposureTime"] * seen["AnalogueGain"] / RIGHT_LIGHT
        pixels = cv2.convertScaleAbs(cv2.resize(rig.view(), stream["size"]), alpha=light)
        if rig.sharpest_dioptres is not None:
            blur_px = abs(seen["LensPosition"] - rig.sharpest_dioptres)
            pixels = cv2.GaussianBlur(pixels, (0, 0), min(blur_px, 3) + 0.01)
            pixels = cv2.add(pixels, _NOISE.integers(0, 6, pixels.shape, np.uint8))  # the sensor's
        if stream["format"] == "YUV420":
            padded = np.pad(pixels, [(0, 0), (0, -pixels.shape[1] % 128), (0, 0)])
            return cv2.cvtColor(padded, cv2.COLOR_BGR2YUV_I420)
        return {"RGB888": pixels, "BGR888": pixels[..., ::-1]}[stream["format"]]

    def release(self):
        self._camera._held -= 1

"""A ribbon-cable camera, through picamera2."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import cv2

from trapline.device.hardware.camera import FILM_PERIOD_S, FILM_SIZE, GLIMPSE_WIDTH_PX, Lock, Shot
from trapline.device.hardware.errors import HardwareError
from trapline.shared.settings.hardware import CameraSettings
from trapline.shared.vision.arrays import Image
from trapline.shared.vision.picture import Picture

_AF_MANUAL = 0
_SETTLING_FRAMES = 6  # a changed control takes several frames to show
_LENS_AT_REST_FRAMES = 3
_MOST_FRAMES = 20  # to wait for the exposure or the lens
_LONGEST_FILM_EXPOSURE_US = 10_000  # short enough for a running cricket
_HIGHEST_GAIN = 16.0


class TwoStreamPicture(Picture):
    """A filmed frame whose reduced copy was made by the camera, so an idle one costs no resize."""

    def __init__(self, pixels: Image, small_yuv: Image, small_width: int) -> None:
        super().__init__(pixels)
        self._small_yuv, self._small_width = small_yuv, small_width

    def pixels(self, min_width: int | None = None) -> Image:
        if min_width is None or min_width > self._small_width:
            return super().pixels()
        # Each row is padded to the stride, which can be cut off only after conversion.
        return cv2.cvtColor(self._small_yuv, cv2.COLOR_YUV2BGR_I420)[:, : self._small_width]


class PiCamera:
    def __init__(self, settings: CameraSettings, *, filming: bool, watching: bool) -> None:
        self._settings, self._filming, self._watching = settings, filming, watching
        self._lock = Lock()
        self._device: Any = None

    def capture(self) -> Shot:
        with self._request(fresh=not self._filming) as request:
            pixels = request.make_array("main")
            if not self._filming:
                return Shot(Picture(pixels), time.monotonic())
            small_width = request.config["lores"]["size"][0]
            picture = TwoStreamPicture(pixels, request.make_array("lores"), small_width)
            return Shot(picture, request.get_metadata()["SensorTimestamp"] / 1e9)

    def glimpse(self) -> Image:
        with self._request(fresh=True) as request:
            width, height = request.config["lores"]["size"]
            grey: Image = request.make_array("lores")[:height, :width]
            return grey

    def meter(self, fixed: Lock) -> Lock:
        self.lock(fixed)
        seen = self._metadata()
        for _ in range(_MOST_FRAMES):
            before, seen = seen, self._metadata()
            if abs(_light_taken(seen) / _light_taken(before) - 1) < 0.02:
                break
        exposure_us, gain = seen["ExposureTime"], seen["AnalogueGain"]
        if self._filming and not (fixed.exposure_us or fixed.gain):
            gain = min(_HIGHEST_GAIN, max(gain, _light_taken(seen) / _LONGEST_FILM_EXPOSURE_US))
            exposure_us = _light_taken(seen) / gain
        colour = seen.get("ColourGains")  # a monochrome sensor has none
        return Lock(
            fixed.exposure_us or round(exposure_us),
            fixed.gain or gain,
            fixed.colour_gains or (colour and (colour[0], colour[1])),
            fixed.focus_dioptres,
        )

    def lock(self, lock: Lock) -> None:
        if lock == self._lock:
            return
        self._lock = lock
        if self._device is not None:
            self._device.set_controls(self._controls(self._device))
            self._settle()

    def focus_range(self) -> tuple[float, float] | None:
        limits = self._opened().camera_controls.get("LensPosition")
        return None if limits is None else (limits[0], limits[1])

    def close(self) -> None:
        device, self._device = self._device, None
        if device is not None:
            device.cancel_all_and_flush()
            device.close()

    def _settle(self) -> None:
        """Let controls take effect. libcamera moves a lens by at most two dioptres a frame."""
        lens = [self._metadata().get("LensPosition") for _ in range(_SETTLING_FRAMES)]
        while len(set(lens[-_LENS_AT_REST_FRAMES:])) > 1 and len(lens) < _MOST_FRAMES:
            lens.append(self._metadata().get("LensPosition"))

    def _metadata(self) -> dict[str, Any]:
        with self._request(fresh=False) as request:
            return dict(request.get_metadata())

    @contextmanager
    def _request(self, *, fresh: bool) -> Iterator[Any]:
        # With no `wait`, a loose cable would block for ever. `flush` must be True or None.
        request = self._opened().capture_request(wait=self._settings.timeout_s, flush=fresh or None)
        try:
            yield request
        finally:
            request.release()

    def _opened(self) -> Any:
        if self._device is None:
            try:
                from picamera2 import Picamera2
            except ImportError:
                raise HardwareError(
                    "picamera2 is not installed: on a Pi, run the installer; elsewhere, set "
                    'camera.kind to "usb", "folder" or "simulated"'
                ) from None
            device = Picamera2(self._settings.number)
            try:
                device.configure(self._configuration(device))
                device.start()
            except BaseException:
                device.close()
                raise
            self._device = device
            if "LensPosition" in self._controls(device):  # it starts from its far focus
                self._settle()
        return self._device

    def _configuration(self, device: Any) -> Any:
        from libcamera import ColorSpace

        size = self._settings.size or (FILM_SIZE if self._filming else device.sensor_resolution)
        small_width = min(GLIMPSE_WIDTH_PX, size[0])
        small_size = (small_width, 2 * round(small_width * size[1] / size[0] / 2))
        # Despite its name, RGB888 is laid out B, G, R. Both streams stay configured, since
        # switching modes leaks the camera's memory, and a Zero 2 W has room for few buffers.
        main, lores = {"format": "RGB888", "size": size}, {"format": "YUV420", "size": small_size}
        controls = self._controls(device)
        create: Callable[..., Any] = device.create_still_configuration
        options: dict[str, Any] = {"buffer_count": 2 if self._watching else 1}
        if self._filming:
            controls["FrameDurationLimits"] = (round(FILM_PERIOD_S * 1e6),) * 2
            create = device.create_video_configuration
            options = {"buffer_count": 4, "colour_space": ColorSpace.Smpte170m()}  # as OpenCV's
        return create(main=main, lores=lores, controls=controls, **options)

    def _controls(self, device: Any) -> dict[str, Any]:
        lock = self._lock
        wanted = {
            "ExposureTime": lock.exposure_us or 0,  # zero is automatic
            "AnalogueGain": lock.gain or 0.0,
            "AwbEnable": lock.colour_gains is None,
            "ColourGains": lock.colour_gains,
            "AfMode": _AF_MANUAL,
            "LensPosition": lock.focus_dioptres,
        }
        offered = device.camera_controls  # a fixed lens refuses the focus controls
        return {k: value for k, value in wanted.items() if value is not None and k in offered}


def _light_taken(metadata: dict[str, Any]) -> float:
    return float(metadata["ExposureTime"] * metadata["AnalogueGain"])

"""What the firmware relies on from any board, simulated or real: `trapline check --contract`.

The project's tests hold every back end to these same clauses. The camera needs a lit, still scene.
"""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from msgspec.structs import replace

from trapline.device.capture.pump import Steady
from trapline.device.clock import Clock
from trapline.device.hardware.board import Board
from trapline.device.hardware.camera import FILM_PERIOD_S, GLIMPSE_WIDTH_PX, Lock
from trapline.device.hardware.lights import LIGHT_NAMES
from trapline.device.selftest.finding import Finding
from trapline.shared.errors import UserError
from trapline.shared.settings.trap import TrapSettings
from trapline.shared.vision.picture import resize


class BreachError(UserError):
    """The board does not do what the firmware relies on."""


@dataclass(frozen=True)
class Bench:
    board: Board
    settings: TrapSettings
    clock: Clock


def a_frame_is_8_bit_colour_of_the_size_asked_for(bench: Bench) -> None:
    picture = bench.board.camera.capture().picture
    pixels, size = picture.pixels(), (picture.width, picture.height)
    _require(pixels.dtype == np.uint8 and pixels.shape[2:] == (3,), f"it is {pixels.shape}")
    asked = bench.settings.camera.size
    _require(asked in (None, size) or not bench.settings.camera.is_real, f"it is {size}")


def a_frame_outlives_the_next(bench: Bench) -> None:
    first = bench.board.camera.capture().picture.pixels()
    kept = first.copy()
    bench.board.camera.lock(Lock(exposure_us=200, gain=1.0))
    bench.board.camera.capture()
    _require(np.array_equal(first, kept), "the camera wrote over it")


def frames_are_stamped_by_the_monotonic_clock(bench: Bench) -> None:
    first, second = (bench.board.camera.capture().monotonic_s for _ in range(2))
    age_s = bench.clock.monotonic_s() - second
    _require(first <= second and -0.01 <= age_s < 10, f"the latest is {age_s:.2f} s old")


def the_small_stream_shows_the_same_scene(bench: Bench) -> None:
    camera = bench.board.camera
    camera.lock(camera.meter(Lock()))
    picture, glimpse = camera.capture().picture, camera.glimpse()
    _require(glimpse.ndim == 2 and glimpse.shape[1] <= GLIMPSE_WIDTH_PX, f"it is {glimpse.shape}")
    colour = resize(picture.pixels(), 32, 24)
    pairs = {
        "the glimpse": (resize(glimpse, 32, 24), cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)),
        "the reduced frame": (picture.resized(32, 24), colour),
    }
    for name, (small, full) in pairs.items():
        levels = float(cv2.absdiff(small, full).mean())
        _require(levels < 20, f"{name} is {levels:.0f} grey levels from the full frame")


def a_locked_exposure_holds_and_outlasts_reopening(bench: Bench) -> None:
    camera = bench.board.camera
    lock = camera.meter(Lock())
    before = _brightness(bench, lock)
    camera.close()
    camera.close()  # twice must be harmless
    after = _brightness(bench, lock)
    _require(abs(after / before - 1) < 0.1, f"brightness went from {before:.0f} to {after:.0f}")


def a_shorter_exposure_is_darker(bench: Bench) -> None:
    lock = bench.board.camera.meter(Lock())
    metered = _brightness(bench, lock)
    shorter = _brightness(bench, replace(lock, exposure_us=(lock.exposure_us or 0) // 4))
    _require(shorter < 0.9 * metered, f"brightness went from {metered:.0f} to {shorter:.0f}")


def the_lens_takes_both_ends_of_its_travel(bench: Bench) -> None:
    travel = bench.board.camera.focus_range()
    _require(travel is None or travel[0] < travel[1], f"its travel is {travel}")
    for dioptres in travel or [2.0]:  # a fixed lens must pass the setting over
        _brightness(bench, Lock(focus_dioptres=dioptres))


def a_duct_is_filmed_at_five_frames_a_second(bench: Bench) -> None:
    if bench.settings.mode == "duct":
        film = Steady(bench.board.camera.capture, bench.clock)
        frames = [film.next() for _ in range(11)]
        period_s = (frames[-1].monotonic_s - frames[0].monotonic_s) / 10
        _require(abs(period_s / FILM_PERIOD_S - 1) < 0.15, f"they come every {period_s:.2f} s")


def each_light_drives_its_pins_with_their_polarity(bench: Bench) -> None:
    board, wiring = bench.board, bench.settings.wiring
    for name in LIGHT_NAMES:
        for on in (True, False):
            board.lights.switch(name, on)
            _require(board.lights.fault is None, str(board.lights.fault))
            for pin in getattr(wiring, name):
                high = on != (pin in wiring.active_low)
                _require(board.pins.is_high(pin) == high, f"pin {pin} does not follow the {name}")


def every_fitted_sensor_gives_a_reading(bench: Bench) -> None:
    readings, wiring = bench.board.sensors.read(), bench.settings.wiring
    _require(not readings.failures, "; ".join(readings.failures.values()))
    climate = wiring.dht22 or wiring.i2c_climate
    fitted = {"temperature_c": climate, "humidity_percent": climate}
    for name, sensor in (fitted | {"battery_v": wiring.battery_monitor}).items():
        _require(not sensor or name in readings.values, f"there is no {name}")


def the_wake_alarm_reads_back(bench: Bench) -> None:
    if bench.settings.power.between_captures == "halt":
        for after_s in (7200, 3600):  # the second must replace the first
            read_s = bench.board.host.set_wake_alarm(after_s)
            _require(abs(read_s - after_s) <= 2, f"{after_s} s reads as {read_s} s")


CLAUSES: tuple[Callable[[Bench], None], ...] = (
    a_frame_is_8_bit_colour_of_the_size_asked_for,
    a_frame_outlives_the_next,
    frames_are_stamped_by_the_monotonic_clock,
    the_small_stream_shows_the_same_scene,
    a_locked_exposure_holds_and_outlasts_reopening,
    a_shorter_exposure_is_darker,
    the_lens_takes_both_ends_of_its_travel,
    a_duct_is_filmed_at_five_frames_a_second,
    each_light_drives_its_pins_with_their_polarity,
    every_fitted_sensor_gives_a_reading,
    the_wake_alarm_reads_back,
)


def check_contract(bench: Bench) -> list[Finding]:
    findings, lights = [], bench.board.lights
    for clause in CLAUSES:
        promise = clause.__name__.replace("_", " ")
        try:
            with lights.lit("flash"), lights.lit("lure"):
                clause(bench)
            findings.append(Finding("contract", "ok", promise))
        except UserError as error:
            findings.append(Finding("contract", "fail", promise, f"but {error}"))
        bench.board.camera.close()
    return findings


def _brightness(bench: Bench, lock: Lock) -> float:
    bench.board.camera.lock(lock)
    return float(bench.board.camera.capture().picture.pixels().mean()) + 1


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise BreachError(otherwise)

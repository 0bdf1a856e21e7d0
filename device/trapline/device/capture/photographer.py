"""Takes a well-exposed, sharp frame with the flash, and gives a failed camera a second chance."""

from msgspec import Struct
from msgspec.structs import replace

from trapline.device.capture.focus import sweep
from trapline.device.hardware.board import Board
from trapline.device.hardware.camera import Lock, Shot
from trapline.device.hardware.errors import HardwareError
from trapline.device.health.faults import Faults
from trapline.shared.settings.hardware import CameraSettings
from trapline.shared.vision.arrays import Image

_MOST_DRIFT = 1.5  # in brightness, before the exposure is measured again
_CAPTURES_BETWEEN_SWEEPS = 6  # while a blank card gives the lens nothing to focus on


class Metering(Struct):
    """Kept across restarts, so that a trap that wakes for one capture need not measure again."""

    fixed: Lock = Lock()  # what the settings said when `lock` was measured
    lock: Lock | None = None
    brightness: float = 0.0
    captures_until_sweep: int = 0


class Photographer:
    def __init__(
        self, settings: CameraSettings, board: Board, metering: Metering, faults: Faults
    ) -> None:
        self._camera, self._lights = board.camera, board.lights
        self._metering, self._faults = metering, faults
        self._finds_focus = settings.is_real
        self.failures_in_a_row = 0
        self.has_worked = False
        fixed = Lock(
            settings.exposure_us, settings.gain, settings.colour_gains, settings.focus_dioptres
        )
        if fixed != metering.fixed:
            metering.fixed, metering.lock = fixed, None

    @property
    def lock(self) -> Lock:
        return self._metering.lock or self._metering.fixed

    def take(self) -> Shot | None:
        """None, with a fault raised, if the camera fails twice."""
        for _ in range(2):
            try:
                with self._lights.lit("flash"):
                    shot = self._expose()
            except HardwareError as error:
                problem = str(error)
            else:
                self.note(None)
                return shot
        self.note(problem)
        return None

    def glimpse(self) -> Image | None:
        try:
            self._camera.lock(self.lock)
            return self._camera.glimpse()
        except HardwareError:
            return None  # the next capture will report it

    def note(self, problem: str | None) -> None:
        self.failures_in_a_row = self.failures_in_a_row + 1 if problem else 0
        self.has_worked |= problem is None
        self._faults.note("camera", problem and f"the camera failed: {problem}")

    def _expose(self) -> Shot:
        metering = self._metering
        measured = metering.lock is None
        lock = self._focused(metering.lock or self._camera.meter(metering.fixed))
        self._camera.lock(lock)
        shot = self._camera.capture()
        drift = (_brightness(shot) + 1) / (metering.brightness + 1)
        if not measured and not 1 / _MOST_DRIFT < drift < _MOST_DRIFT:
            measured = True
            fresh = self._camera.meter(replace(metering.fixed, focus_dioptres=lock.focus_dioptres))
            self._camera.lock(fresh)
            if fresh != lock:
                lock, shot = fresh, self._camera.capture()
        metering.lock = lock
        if measured:
            metering.brightness = _brightness(shot)
        return shot

    def _focused(self, lock: Lock) -> Lock:
        if lock.focus_dioptres is not None or not self._finds_focus:
            return lock
        self._camera.lock(lock)
        if (travel := self._camera.focus_range()) is None:
            return lock
        if self._metering.captures_until_sweep > 0:
            self._metering.captures_until_sweep -= 1
            return lock
        self._metering.captures_until_sweep = _CAPTURES_BETWEEN_SWEEPS
        return replace(lock, focus_dioptres=sweep(self._camera, lock, travel))


def _brightness(shot: Shot) -> float:
    return float(shot.picture.pixels()[::16, ::16].mean())

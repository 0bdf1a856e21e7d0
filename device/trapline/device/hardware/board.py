"""A trap's parts, put together as its settings say."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from trapline.device.clock import Clock
from trapline.device.hardware.camera import Camera
from trapline.device.hardware.guarded_camera import GuardedCamera
from trapline.device.hardware.host import Host, PiHost, SimulatedHost
from trapline.device.hardware.lights import Lights
from trapline.device.hardware.lights_out import LightsGuard
from trapline.device.hardware.pi_camera import PiCamera
from trapline.device.hardware.pins import GpioPins, Pins, SimulatedPins
from trapline.device.hardware.sensors import KernelSensors, Sensors, SimulatedSensors
from trapline.device.hardware.simulated_camera import SimulatedCamera
from trapline.device.hardware.usb_camera import UsbCamera
from trapline.shared.errors import UserError
from trapline.shared.files import write_atomically
from trapline.shared.settings.trap import TrapSettings
from trapline.shared.vision.arrays import Image
from trapline.shared.vision.picture import Picture

_EXPOSURES_IN_A_CALL = 30  # at most, while a camera settles


@dataclass(frozen=True)
class Board:
    camera: Camera
    pins: Pins
    lights: Lights
    sensors: Sensors
    host: Host
    guard: LightsGuard | None = None

    def close(self) -> None:
        self.lights.all_off()  # first, since a camera can take long to close
        if self.guard is not None:
            self.guard.dismiss()
        self.camera.close()


def board_for(settings: TrapSettings, clock: Clock, data: Path) -> Board:
    """With a simulated scene or a folder for a camera, every other part is simulated too."""
    if settings.camera.is_real:
        return _real_board(settings, clock, data)
    pins = SimulatedPins()
    return Board(
        _simulated_camera(settings, clock, data),
        pins,
        Lights(pins, settings.wiring),
        SimulatedSensors(clock, settings.site.longitude or 0),
        SimulatedHost(clock),
    )


def _real_board(settings: TrapSettings, clock: Clock, data: Path) -> Board:
    wiring, filming = settings.wiring, settings.mode == "duct"

    def make_camera() -> Camera:
        if settings.camera.kind == "usb":
            return UsbCamera(settings.camera, filming=filming)
        return PiCamera(settings.camera, filming=filming, watching=settings.watches_motion)

    pins, exposure_s = GpioPins(), (settings.camera.exposure_us or 0) / 1e6
    off_is_high = {pin: pin in wiring.active_low for pin in wiring.lights}
    return Board(
        GuardedCamera(make_camera, settings.camera.timeout_s + _EXPOSURES_IN_A_CALL * exposure_s),
        pins,
        Lights(pins, wiring),
        KernelSensors(wiring, clock),
        PiHost(),
        LightsGuard(data, off_is_high),
    )


def _simulated_camera(settings: TrapSettings, clock: Clock, data: Path) -> Camera:
    if (folder := settings.camera.folder) is not None:
        return SimulatedCamera(lambda: _first_photo(folder, settings), clock)
    from trapline.shared.simulation.scenes import scene_for

    # The scene must carry on, not begin again, when the trap restarts.
    began = data / "scene-began"
    if not began.exists():
        write_atomically(began, clock.now().isoformat().encode())
    start = datetime.fromisoformat(began.read_text())
    scene = scene_for(settings.mode, settings.camera.seed, start)
    filming = settings.mode == "duct"
    return SimulatedCamera(lambda: scene.render(clock.now()), clock, filming=filming)


def _first_photo(folder: Path, settings: TrapSettings) -> Image:
    """What a replaying trap shows to its self-test and its set-up page."""
    from trapline.shared.folders import list_photos

    photos = list_photos(folder, settings.site.zone).photos
    if not photos:
        raise UserError(f"{folder} holds no photo to replay")
    return Picture.open(photos[0].path).pixels()

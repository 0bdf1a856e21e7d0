import signal
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from trapline.device.capture.focus import sharpest_step, sharpness
from trapline.device.clock import SimulatedClock, SystemClock
from trapline.device.firmware import Firmware
from trapline.device.hardware.camera import Lock
from trapline.device.hardware.errors import HardwareError
from trapline.device.hardware.fitting import fit, with_wiring
from trapline.device.hardware.guarded_camera import GuardedCamera
from trapline.device.hardware.lights import Lights
from trapline.device.hardware.pi_camera import PiCamera
from trapline.device.hardware.pins import GpioPins
from trapline.device.hardware.sensors import KernelSensors
from trapline.device.hardware.usb_camera import UsbCamera
from trapline.shared.records import Capture
from trapline.shared.settings.hardware import CameraSettings, WiringSettings
from trapline.shared.settings.trap import trap_settings

CLOCK = SimulatedClock(datetime(2026, 7, 1, tzinfo=UTC))
ALWAYS = 'mode = "moth"\nschedule = {start = "00:00", end = "00:00", on_motion = false}\n'


def pi_camera(*, filming=False, watching=False, **settings):
    return PiCamera(CameraSettings(**settings), filming=filming, watching=watching)


def write_files(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}\n")


def test_both_streams_are_blue_green_red_with_no_padding(pi):
    pi.view = lambda: np.full((90, 120, 3), (200, 90, 20), np.uint8)
    camera = pi_camera(filming=True, size=(600, 450))
    picture = camera.capture().picture
    for pixels in (picture.pixels(), picture.pixels(300)):
        assert pixels.shape == (450, 600, 3)
        assert np.abs(pixels - np.array([200, 90, 20])).max() <= 3
    assert np.ptp(camera.glimpse()) == 0


def test_a_12_megapixel_camera_fits_a_zeros_memory_even_when_watching(pi):
    pi.sensor = (4608, 2592)
    assert pi_camera(watching=True).glimpse().shape == (360, 640)


def test_exposure_colour_and_focus_are_found_once_then_locked(pi, tmp_path):
    pi.sharpest_dioptres = 6.1
    (tmp_path / "trap.toml").write_text('mode = "sticky"')
    for _ in range(2):
        pi.configurations.clear()
        Firmware(tmp_path / "trap.toml", tmp_path / "data", CLOCK).run(once=True)
    locked = pi.configurations[-1]["controls"]
    assert len(pi.configurations) == 1, "a trap that wakes to capture opens its camera once"
    assert (locked["ExposureTime"], locked["AnalogueGain"]) == (20_000, 1.0)
    assert (locked["AwbEnable"], locked["ColourGains"]) == (False, (1.9, 1.6))
    assert locked["AfMode"] == 0 and abs(locked["LensPosition"] - 6.1) < 0.4


def test_a_five_step_sweep_locks_the_sharpest_but_cannot_judge_a_blank(pi):
    pi.sharpest_dioptres, camera, steps = 6.2, pi_camera(), [2, 4, 6, 8, 10]
    assert sharpest_step(camera, Lock(), steps) == 6
    camera.close()
    camera.capture()
    assert pi.configurations[-1]["controls"]["LensPosition"] == 6
    pi.view = lambda: np.full((48, 64, 3), 200, np.uint8)
    assert sharpest_step(camera, Lock(), steps) is None


def test_a_capture_waits_for_the_lens_to_arrive(pi):
    pi.sharpest_dioptres, camera, seen = 14, pi_camera(), []
    for dioptres in (14, 0, 14):  # the first is set while the camera is closed
        camera.lock(Lock(focus_dioptres=dioptres))
        seen.append(sharpness(camera.capture().picture))
    assert seen[0] == pytest.approx(seen[2], rel=0.05) and seen[0] > 3 * seen[1]


@pytest.mark.parametrize("fault", ["stalled", "hung"])
def test_a_camera_that_stops_is_timed_out_and_reopened(pi, fault, eventually):
    camera = GuardedCamera(pi_camera, 60)
    camera.capture()
    pi.fault, camera._timeout_s = fault, 0.1 if fault == "hung" else 60
    with pytest.raises(HardwareError, match="no answer"):
        camera.capture()
    pi.fault, camera._timeout_s = None, 60
    pi.unhang.set()
    eventually(lambda: pi.open_cameras == 0)
    assert camera.capture().picture.width == 720


def test_an_unplugged_webcam_is_an_error_and_is_found_again(webcam, tmp_path, monkeypatch):
    camera = GuardedCamera(lambda: UsbCamera(CameraSettings(kind="usb"), filming=False), 60)
    assert camera.capture().picture.pixels().mean() > 100  # not one of the driver's old frames
    webcam.plugged_in = False
    for cause in ("gives no picture", "no USB camera at /dev/video0"):
        with pytest.raises(HardwareError, match=cause):
            camera.capture()
    (link := tmp_path / "usb-046d_BRIO-video-index0").touch()  # it is /dev/video0 no longer
    webcam.plugged_in = True
    monkeypatch.setattr(webcam, "path", str(link))
    assert camera.capture().picture.width == 1280


def test_a_webcam_in_the_dark_is_metered_before_it_times_out(webcam, monkeypatch):
    frames, black = [], (True, np.zeros((48, 64, 3), np.uint8))
    for name in ("read", "grab"):
        monkeypatch.setattr(webcam, name, lambda _: frames.append(1) or black)
    lock = UsbCamera(CameraSettings(kind="usb"), filming=False).meter(Lock())
    assert len(frames) * lock.exposure_us / 1e6 < CameraSettings().timeout_s / 2


def test_a_capture_that_keeps_crashing_the_trap_is_given_up_and_reported(pi, make_trap, scene):
    def die():
        raise SystemExit

    trap, pi.view = make_trap(), die
    trap.config.write_text('mode = "sticky"')

    def start():
        Firmware(trap.config, trap.data, trap.clock).run(once=True)

    for _ in range(2):
        with pytest.raises(SystemExit):
            start()
    start()
    assert "crashed 2 times" in trap.faults()["camera"]
    pi.view = scene
    trap.clock.reboot(timedelta(minutes=20))
    start()
    assert [capture.unusable for capture in trap.records(Capture)] == ["failed", None]
    assert trap.faults() == {}


def test_a_missing_camera_is_an_error_and_no_simulation(pi, trapline, tmp_path):
    (tmp_path / "trap.toml").write_text('mode = "sticky"')
    refused = trapline("run", cwd=tmp_path)
    assert refused.returncode == 2 and refused.stderr == "error: No camera number 0 found\n"


@pytest.mark.parametrize(
    ("preset", "lures", "flash", "on"),
    [
        ("sticky-pi", [], 23, "1"),
        ("mothbox-diy", [26, 21], 20, "0"),
        ("mothbox-pro", [5, 6, 9, 22], 19, "1"),
    ],
)
def test_presets_drive_their_pins(pi, preset, lures, flash, on):
    lights = Lights(GpioPins(), WiringSettings(preset=preset))
    with lights.lit("flash"), lights.lit("lure"):
        pass
    assert {pi.levels(pin) for pin in [*lures, flash]} == {on + str(1 - int(on))}


def test_a_busy_pin_is_reported_and_stops_no_other(pi):
    (pi.header / "26.busy").touch()
    lights = Lights(GpioPins(), WiringSettings(preset="mothbox-diy"))
    lights.switch("lure", True)
    assert lights.fault == "GPIO 26: GPIO busy" and pi.levels(21) == "0"


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_the_lights_go_out_however_the_firmware_ends(pi, tmp_path, eventually, how):
    (tmp_path / "trap.toml").write_text(f'{ALWAYS}wiring.preset = "mothbox-diy"')
    command = [sys.executable, "-m", "trapline.cli", "run", "--unattended"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as firmware:
        try:
            eventually(lambda: (pi.header / "21").exists() and pi.levels(21).endswith("0"))
        finally:
            firmware.send_signal(how)
    eventually(lambda: {pi.levels(pin)[-1] for pin in (20, 21, 26)} == {"1"})


def test_sensors_are_found_by_name_and_read_in_their_units(tmp_path):
    hwmon, iio = "sys/class/hwmon/hwmon", "sys/bus/iio/devices/iio:device3"
    files = {f"{hwmon}0/name": "rpi_volt", f"{hwmon}0/in0_lcrit_alarm": 1}
    files |= {f"{hwmon}7/name": "ina219", f"{hwmon}7/in1_input": 12640}
    files |= {f"{iio}/name": "bme280", f"{iio}/in_temp_input": -2500}
    files |= {f"{iio}/in_humidityrelative_input": 81250, f"{iio}/in_pressure_input": 101.325}
    write_files(tmp_path, files | {"sys/class/thermal/thermal_zone0/temp": 48200})
    wiring = WiringSettings(i2c_climate="bme280", battery_monitor="ina219")
    sensors = KernelSensors(wiring, CLOCK, tmp_path)
    assert sensors.read().values == {
        "cpu_temperature_c": 48.2,
        "under_voltage": 1,
        "temperature_c": -2.5,
        "humidity_percent": 81.25,
        "pressure_hpa": 1013.25,
        "battery_v": 12.64,
    }
    write_files(tmp_path, {f"{hwmon}7/in1_input": 0})  # a loose wire, which must not halt the trap
    readings = sensors.read()
    assert list(readings.failures) == ["ina219"] and "battery_v" not in readings.values


def test_a_dht22_is_asked_again(tmp_path):
    device, clock = "sys/bus/iio/devices/iio:device0", SimulatedClock(CLOCK.now())
    write_files(tmp_path, {f"{device}/name": "dht11@1b", f"{device}/in_temp_input": 21300})
    clock.wait = lambda _: write_files(tmp_path, {f"{device}/in_humidityrelative_input": 55000})
    readings = KernelSensors(WiringSettings(preset="sticky-pi"), clock, tmp_path).read()
    assert readings.values == {"temperature_c": 21.3, "humidity_percent": 55}


def test_a_clock_chip_that_lost_its_power_vouches_for_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("trapline.device.clock._kernel_is_synchronised", lambda: False)
    monkeypatch.setattr("time.time", lambda: 1_800_000_000)
    for since_epoch, voucher in ((12, None), (1_800_000_001, "rtc")):
        write_files(tmp_path, {"sys/class/rtc/rtc0/since_epoch": since_epoch})
        assert SystemClock(tmp_path).voucher() == voucher


def test_config_txt_follows_the_wiring_and_keeps_the_rest(tmp_path):
    stock, config = (
        "camera_auto_detect=1\n[cm4]\notg_mode=1\n",
        tmp_path / "boot/firmware/config.txt",
    )
    write_files(tmp_path, {config: stock.strip()})
    wiring = {"preset": "mothbox-diy", "dht22": 4, "battery_monitor": "ina219"}
    settings = trap_settings({"mode": "moth", "wiring": wiring}, "test")
    assert [fit(settings, tmp_path), fit(settings, tmp_path)] == [True, False]
    lines = config.read_text().splitlines()
    assert {"gpio=26=op,dh", "dtoverlay=dht11,gpiopin=4", "dtparam=i2c_arm=on"} < set(lines)
    assert lines.index("[all]") > lines.index("[cm4]")
    assert "ina219 0x40" in (tmp_path / "etc/udev/rules.d/90-trapline-ina219.rules").read_text()
    assert with_wiring(config.read_text() + "mine=1\n", WiringSettings()) == f"{stock}mine=1\n"

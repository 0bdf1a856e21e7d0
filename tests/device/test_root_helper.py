"""The privileged route, with stand-ins for every command: nothing here touches this machine."""

import json
import runpy
import socket
import threading
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trapline.device.hardware.errors import HardwareError
from trapline.device.hardware.host import PiHost

Helper = runpy.run_path(Path(__file__).parents[2] / "deploy/pi/root_helper.py")["Helper"]
NOW_S = 1_790_000_000


def disk(path, bus, *volumes):
    children = [
        {"path": f"{path}{n}", "tran": None, "fstype": kind, "mountpoint": mounted}
        for n, (kind, mounted) in enumerate(volumes, 1)
    ]
    return {"path": path, "tran": bus, "fstype": None, "mountpoint": None, "children": children}


class System:
    def __init__(self, root):
        self.commands, self.disks = [], []
        self.helper = Helper(self.run, root, 999)

    def run(self, *command):
        self.commands.append(" ".join(command))
        return json.dumps({"blockdevices": self.disks}) if command[0] == "lsblk" else ""


@pytest.fixture
def system(tmp_path, monkeypatch):
    """With `host`, the firmware's end of a real socket."""
    monkeypatch.chdir(tmp_path)  # a socket's path must be short
    system = System(tmp_path)

    def serve():
        while (line := listener.accept()[0]) and (request := line.recv(64)):
            with line:
                line.sendall(f"{system.helper.answer(request)}\n".encode())
        line.close()

    with socket.create_server("root.sock", family=socket.AF_UNIX) as listener:
        serving = threading.Thread(target=serve, daemon=True)
        serving.start()
        system.host = PiHost(Path("root.sock"))
        yield system
        with socket.socket(socket.AF_UNIX) as last:
            last.connect("root.sock")
        serving.join()


def test_the_alarm_is_cleared_set_and_read_back(system, tmp_path, monkeypatch):
    chip, write = tmp_path / "sys/class/rtc/rtc0", Path.write_text
    with pytest.raises(HardwareError, match="no clock chip"):
        system.host.set_wake_alarm(600)
    chip.mkdir(parents=True)
    (chip / "since_epoch").write_text(f"{NOW_S}\n")
    (chip / "wakealarm").write_text(f"{NOW_S + 5}\n")

    def as_the_kernel(path, text):
        if text.startswith("+") and path.read_text():
            raise OSError(16, "Device or resource busy")
        write(path, f"{NOW_S + int(text)}\n" if text.startswith("+") else "")

    monkeypatch.setattr(Path, "write_text", as_the_kernel)
    assert system.host.set_wake_alarm(50_460) == 50_460


def test_each_request_runs_its_own_command(system):
    system.host.set_clock(datetime.fromtimestamp(NOW_S, UTC))
    assert system.host.open_hotspot() == "10.42.0.1"
    system.host.halt()
    assert system.commands == [
        f"date --set @{NOW_S}",
        "nmcli --wait 40 connection up id trapline-hotspot",
        "systemctl --no-block --check-inhibitors=no poweroff",
    ]


def test_only_a_fat_usb_stick_that_is_not_the_systems_is_mounted(system):
    system.disks = [
        disk("/dev/mmcblk0", "mmc", ("vfat", None)),
        disk("/dev/sda", "usb", ("vfat", None), ("ext4", "/")),
        disk("/dev/sdb", "usb", ("ext4", None)),
    ]
    with pytest.raises(HardwareError, match="no USB stick"):
        system.host.mount_stick()
    system.disks.append(disk("/dev/sdc", "usb", ("exfat", None)))
    assert system.host.mount_stick() == Path("/media/trapline/stick")
    assert system.commands[-1].endswith(
        "--options=nosuid,nodev,noexec,uid=999,umask=077 /dev/sdc1 /media/trapline/stick"
    )


def test_a_helper_that_is_absent_is_a_hardware_fault(tmp_path):
    with pytest.raises(HardwareError, match="does not answer"):
        PiHost(tmp_path / "none").halt()


@given(
    st.sampled_from([b"halt ", b"set-clock -", b"wake-after 0", b"mount-stick /", b"x"]),
    st.binary(max_size=40).filter(lambda rest: not rest.strip().isdigit()),
)
def test_any_other_request_runs_nothing(start, rest):
    system = System(Path("/nowhere"))
    assert system.helper.answer(start + rest + b"\n") == "error no such request"
    assert system.commands == []

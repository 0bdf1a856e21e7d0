"""All that the firmware can ask of root. systemd starts this once for each connection.

A request is one line: a word, and for some a number. Nothing else that it says reaches a command.
The answer is "ok DETAIL" or "error REASON". Only the standard library is used.
"""

import json
import pwd
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

HOTSPOT, HOTSPOT_ADDRESS = "trapline-hotspot", "10.42.0.1"
STICK = "/media/trapline/stick"

_REQUEST = re.compile(rb"([a-z-]{1,20})(?: ([0-9]{1,10}))?\n")
_WAKE_AFTER_S = range(10, 8 * 86_400)
_EPOCH_S = range(1_767_225_600, 4_102_444_800)  # from 2026 until 2100
_STICK_FORMATS = ("vfat", "exfat")  # which can hold no device, link or program


class RefusalError(Exception):
    pass


def run_command(*command: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True, timeout=50, input="")
    if done.returncode:
        raise RefusalError(f"{command[0]}: {done.stderr or done.returncode}")
    return done.stdout


class Helper:
    def __init__(self, run: Callable[..., str], root: Path, user_id: int) -> None:
        self._run, self._clock_chip, self._user_id = run, root / "sys/class/rtc/rtc0", user_id

    def answer(self, line: bytes) -> str:
        try:
            return f"ok {self._obey(line) or ''}"
        except (RefusalError, OSError, ValueError, subprocess.TimeoutExpired) as error:
            return f"error {' '.join(str(error).split())}"

    def _obey(self, line: bytes) -> object:
        request = _REQUEST.fullmatch(line)
        match request and (request[1], request[2] and int(request[2])):
            case (b"wake-after", int(seconds)) if seconds in _WAKE_AFTER_S:
                return self._wake_after(seconds)
            case (b"set-clock", int(epoch_s)) if epoch_s in _EPOCH_S:
                self._run("date", "--set", f"@{epoch_s}")
                if self._clock_chip.exists():
                    self._run("hwclock", "--systohc", "--utc", "--noadjfile")
            case (b"halt", None):
                self._run("systemctl", "--no-block", "--check-inhibitors=no", "poweroff")
            case (b"reboot", None):
                self._run("systemctl", "--no-block", "--check-inhibitors=no", "reboot")
            case (b"open-hotspot", None):
                self._run("nmcli", "--wait", "40", "connection", "up", "id", HOTSPOT)
                return HOTSPOT_ADDRESS
            case (b"close-hotspot", None):
                active = self._run(
                    "nmcli", "--get-values", "NAME", "connection", "show", "--active"
                )
                if HOTSPOT in active.splitlines():
                    self._run("nmcli", "connection", "down", "id", HOTSPOT)
            case (b"mount-stick", None):
                return self._mount_stick()
            case (b"unmount-stick", None):
                self._run("systemd-mount", "--umount", STICK)
            case _:
                raise RefusalError("no such request")
        return None

    def _wake_after(self, seconds: int) -> int:
        alarm = self._clock_chip / "wakealarm"
        if not alarm.exists():
            raise RefusalError("this board has no clock chip that can wake it")
        alarm.write_text("0\n")  # the kernel refuses to replace an alarm that is set
        alarm.write_text(f"+{seconds}\n")
        return int(alarm.read_text()) - int((self._clock_chip / "since_epoch").read_text())

    def _mount_stick(self) -> str:
        listing = self._run("lsblk", "--json", "--tree", "--output", "PATH,TRAN,FSTYPE,MOUNTPOINT")
        for disk in json.loads(listing)["blockdevices"]:
            volumes = [disk, *disk.get("children", [])]
            mounts = {volume["mountpoint"] for volume in volumes} - {None}
            if STICK in mounts:  # left by a firmware that was killed
                return STICK
            usable = [volume for volume in volumes if volume["fstype"] in _STICK_FORMATS]
            if disk["tran"] == "usb" and usable and not mounts:  # never the disk it booted from
                options = f"--options=nosuid,nodev,noexec,uid={self._user_id},umask=077"
                kind, path = f"--type={usable[-1]['fstype']}", usable[-1]["path"]
                self._run(
                    "systemd-mount", "--collect", "--automount=no", kind, options, path, STICK
                )
                return STICK
        raise RefusalError("no USB stick in FAT or exFAT format is plugged in")


if __name__ == "__main__":
    helper = Helper(run_command, Path("/"), pwd.getpwnam("trapline").pw_uid)
    print(helper.answer(sys.stdin.buffer.readline(64)))

"""Puts the lights out after the firmware has been killed: `python -m … lights_out DATA`.

It needs no settings, which may be the very thing that is broken, only a note of each pin's level.
"""

import json
import subprocess
import sys
from pathlib import Path

from trapline.device.hardware.errors import HardwareError
from trapline.device.hardware.pins import GpioPins
from trapline.shared.files import write_atomically

_NOTE = "lights.json"


class LightsGuard:
    """A sleeping shell that outlives a `kill -9`, and wakes when our end of its pipe closes."""

    def __init__(self, data: Path, off_is_high: dict[int, bool]) -> None:
        note, content = data / _NOTE, json.dumps(off_is_high).encode()
        if not note.exists() or note.read_bytes() != content:
            write_atomically(note, content)
        self._shell = None
        if not off_is_high:
            return
        command = [sys.executable, "-m", __name__, str(data)]
        self._shell = subprocess.Popen(
            ["/bin/sh", "-c", 'read -r dismissed || exec "$@"', "lights-guard", *command],
            stdin=subprocess.PIPE,
            start_new_session=True,
        )

    def dismiss(self) -> None:
        if self._shell is not None:
            self._shell.communicate(b"\n")


def put_out(data: Path) -> bool:
    """Whether every noted pin is now at its off level."""
    note, pins, all_out = data / _NOTE, GpioPins(), True
    for pin, high in json.loads(note.read_bytes()).items() if note.exists() else ():
        try:
            pins.drive(int(pin), high)
        except HardwareError as error:
            print(error, file=sys.stderr)
            all_out = False
    return all_out


if __name__ == "__main__":
    sys.exit(0 if put_out(Path(sys.argv[1])) else 1)

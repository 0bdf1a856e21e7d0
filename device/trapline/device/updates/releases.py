"""Software updates, unpacked side by side. deploy/pi/launcher.sh chooses which one starts.

`current` links to the release that has proved itself, and `trial` to one that is being tried. With
neither, the software that was installed from the card runs.
"""

import os
import shutil
import zipfile
from functools import cache
from pathlib import Path

from trapline.shared.errors import UserError

_MAX_UNPACKED_BYTES = 300 * 10**6
_PROOF_OF_FIRMWARE = "trapline/device/firmware.py"


@cache
def software_version() -> str:
    from importlib.metadata import version  # slow to import, and not needed before a capture

    return version("trapline")


class Releases:
    def __init__(self, folder: Path, running: str) -> None:
        """`running` names the release that this process was started from, if any."""
        self._folder, self.running = folder, running

    def stage(self, wheel: Path, name: str) -> None:
        """Unpack a wheel, so that the next start tries it."""
        target = self._folder / name
        if name != self.running:
            shutil.rmtree(target, ignore_errors=True)
            _unpack(wheel, target)
        (self._folder / "trial-starts").unlink(missing_ok=True)
        self._link("trial", name)

    def keep(self) -> None:
        """Make the running release current, and delete the others."""
        self._link("current", self.running)
        self.abandon()
        for old in self._folder.iterdir():
            if old.is_dir() and not old.is_symlink() and old.name != self.running:
                shutil.rmtree(old)

    def abandon(self) -> None:
        (self._folder / "trial").unlink(missing_ok=True)

    def _link(self, link: str, name: str) -> None:
        partial = self._folder / f".{link}"
        partial.unlink(missing_ok=True)
        partial.symlink_to(name)
        partial.replace(self._folder / link)


def _unpack(wheel: Path, target: Path) -> None:
    try:
        with zipfile.ZipFile(wheel) as archive:
            if _PROOF_OF_FIRMWARE not in archive.namelist():
                raise UserError("the file is not a trapline wheel")
            if sum(entry.file_size for entry in archive.infolist()) > _MAX_UNPACKED_BYTES:
                raise UserError(f"the wheel unpacks to over {_MAX_UNPACKED_BYTES // 10**6} MB")
            for entry in archive.infolist():
                # On the card before any link points to it, in case the power is cut.
                unpacked = os.open(archive.extract(entry, target), os.O_RDONLY)
                os.fsync(unpacked)
                os.close(unpacked)
    except zipfile.BadZipFile as error:
        raise UserError(f"the wheel is damaged: {error}") from None

"""Where envelopes travel: topics on a broker, and folders on a USB stick."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from trapline.shared.files import write_atomically
from trapline.shared.sync.envelope import MAX_ENVELOPE_BYTES

Way = Literal["up", "down"]  # to the server; to the trap

STICK_FOLDER = "trapline"
STICK_MARKER = "README.txt"  # a trap writes only to a stick that has it


def topic(trap: str, way: Way) -> str:
    return f"trapline/{trap}/{way}"


class Tray:
    """The envelopes on a stick that travel one way for one trap."""

    def __init__(self, stick: Path, trap: str, way: Way) -> None:
        self._folder = stick / STICK_FOLDER / trap / way
        # A stick is anyone's: a link on it must not lead our writes elsewhere.
        if self._folder.resolve() != stick.resolve() / STICK_FOLDER / trap / way:
            raise OSError(f"{self._folder} is a link, not a folder on the stick")
        self._named = {path.stem[-16:]: path for path in self._folder.glob("[!.]*.tl")}

    def put(self, label: str, envelope: bytes) -> None:
        """Envelopes are read in the order of their labels. The same one is written once."""
        digest = hashlib.sha256(envelope).hexdigest()[:16]
        path = self._named.setdefault(digest, self._folder / f"{label}.{digest}.tl")
        if not path.is_file() or _read(path) != envelope:
            write_atomically(path, envelope)

    def __iter__(self) -> Iterator[tuple[Path, bytes]]:
        for path in sorted(self._folder.glob("[!.]*.tl")):
            if path.is_file() and not path.is_symlink():
                yield path, _read(path)


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MAX_ENVELOPE_BYTES + 1)

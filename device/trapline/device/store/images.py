"""Crops and previews live in the database, with their records. Full frames are files."""

import hashlib
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import IntEnum
from functools import cached_property

from trapline.device.store.database import StoreDatabase
from trapline.shared.files import write_atomically

_FILES_IN_A_FOLDER = 1000


class Role(IntEnum):
    """In the order in which they are sent."""

    CROP = 0
    PREVIEW = 1
    FRAME = 2


@dataclass(frozen=True)
class Attachment:
    role: Role
    content: bytes
    time: datetime | None = None  # of its capture; a crop needs none
    send: bool = True  # otherwise it stays on the trap until the server asks for it

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()


class Images:
    def __init__(self, database: StoreDatabase) -> None:
        self._database = database

    def add(self, image: Attachment) -> None:
        database = self._database
        with database.transaction():
            if image.send and image.time is not None:
                database.set_fact(f"last {image.role.name}", image.time.timestamp())
            if database.run("SELECT 1 FROM image WHERE sha256 = ?", image.sha256):
                if image.send:
                    database.run("UPDATE image SET send = 1 WHERE sha256 = ?", image.sha256)
                return
            file = self._write_frame(image) if image.role is Role.FRAME else None
            row = database.value(
                "INSERT INTO image (sha256, role, size, file, send) VALUES (?, ?, ?, ?, ?)"
                " RETURNING id",
                *(image.sha256, image.role, len(image.content), file, image.send),
            )
            if file is None:
                database.run("INSERT INTO content VALUES (?, ?)", row, image.content)

    def queue(self, sha256: str) -> bool:
        """Have an image sent, even if it was before. False if the trap no longer holds it."""
        found = self._database.run(
            "UPDATE image SET send = 1, held = iif(run IS NULL, held, 0), run = NULL"
            " WHERE sha256 = ? RETURNING 1",
            sha256,
        )
        return bool(found)

    def last_queued(self, role: Role) -> datetime | None:
        """The capture time of the latest preview or frame that was meant for the server."""
        seconds = self._database.fact(f"last {role.name}")
        return None if seconds is None else datetime.fromtimestamp(seconds, UTC)

    def read(self, sha256: str, offset: int = 0, length: int = 2**30) -> bytes:
        """Empty where the image is gone or unreadable."""
        rows = self._database.run(
            "SELECT file, substr(bytes, ?, ?) FROM image LEFT JOIN content USING (id)"
            " WHERE sha256 = ?",
            *(offset + 1, length, sha256),
        )
        file, content = rows[0] if rows else (None, None)
        if file is None:
            return bytes(content or b"")
        try:
            with (self._database.folder / file).open("rb") as frame:
                frame.seek(offset)
                return bytes(frame.read(length))
        except OSError:
            return b""

    def delete(self, sha256: str) -> None:
        database = self._database
        with database.transaction():
            for file, size in database.run(
                "DELETE FROM image WHERE sha256 = ? RETURNING file, size", sha256
            ):
                if file is not None:
                    # Before the commit, which on a full disk needs the room that this makes.
                    (database.folder / file).unlink(missing_ok=True)
                    database.add_to_fact("frame bytes", -size)

    def _write_frame(self, frame: Attachment) -> str:
        database = self._database
        serial = database.add_to_fact("frames", 1)
        database.add_to_fact("frame bytes", len(frame.content))
        folder = f"frames/{serial // _FILES_IN_A_FOLDER:05}"
        # A power cut before the last commit leaves a file with this serial that no row names.
        for orphan in (database.folder / folder).glob(f"*_n{serial}.jpg*"):
            orphan.unlink()
        taken = f"{frame.time.astimezone(UTC):%Y-%m-%dT%H-%M-%SZ}" if frame.time else "undated"
        file = f"{folder}/{taken}_n{serial}.jpg"
        write_atomically(database.folder / file, frame.content)
        return file

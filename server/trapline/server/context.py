"""What every part of the server is handed: its folder, settings, database, images and clock."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from trapline.server.database import Database
from trapline.server.images import ImageStore
from trapline.server.settings import FILE_NAME, ServerSettings, load_settings
from trapline.shared.errors import UserError

SQLITE_NAME = "trapline.sqlite"


def _now() -> datetime:
    return datetime.now(UTC)


def holds_server(data: Path) -> bool:
    return any((data / name).exists() for name in (SQLITE_NAME, FILE_NAME))


@dataclass(frozen=True)
class Server:
    data: Path
    settings: ServerSettings
    database: Database
    images: ImageStore
    clock: Callable[[], datetime]

    @classmethod
    def open(cls, data: Path, *, create: bool = True, clock: Callable[[], datetime] = _now) -> Self:
        """Open a data folder, bringing its tables up to date."""
        data = data.absolute()
        if not create and not holds_server(data):
            raise UserError(f"{data} holds no trapline server; name its folder with --data")
        # It holds the traps' keys and locations.
        data.mkdir(mode=0o700, parents=True, exist_ok=True)
        settings = load_settings(data)
        database = Database(settings.database or f"sqlite:///{data / SQLITE_NAME}")
        database.migrate()
        images = ImageStore(settings.images or str(data / "images"), settings.image_options)
        images.reach()
        return cls(data, settings, database, images, clock)

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

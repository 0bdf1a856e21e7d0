"""The server's settings: `server.toml` in its data folder, if there is one."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from trapline.shared.errors import UserError
from trapline.shared.settings.base import Section, explained

FILE_NAME = "server.toml"


class ServerSettings(Section):
    database: str | None = None  # a SQLAlchemy URL; by default SQLite in the data folder
    images: str | None = None  # an fsspec URL; by default a folder in the data folder
    image_options: dict[str, Any] = Field(default_factory=dict)  # passed to that file system
    host: str = "127.0.0.1"  # where the dashboard listens
    port: int = Field(8000, ge=0, le=65535)
    # Like "https://tiles.example/{z}/{x}/{y}.png". Its host learns which places the map shows.
    map_tiles: str | None = None
    map_credit: str = ""  # the line that those tiles' terms ask for


def load_settings(data: Path) -> ServerSettings:
    path = data / FILE_NAME
    if not path.exists():
        return ServerSettings()
    try:
        return ServerSettings.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise UserError(f"{path}: {error}") from None
    except ValidationError as error:
        raise explained(error, str(path)) from None

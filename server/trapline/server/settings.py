"""The server's settings: `server.toml` in its data folder, if there is one."""

import re
import tomllib
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, Self

import tomlkit
from pydantic import AfterValidator, Field, ValidationError, model_validator

from trapline.server.identify.settings import IdentifySettings
from trapline.shared.errors import UserError
from trapline.shared.files import write_atomically
from trapline.shared.settings.base import Section, explained

FILE_NAME = "server.toml"

_STORAGE = ("database", "images", "image_options", "workers")


def _an_address(text: str) -> str:
    with suppress(ValueError):
        return str(ip_address(text))
    if len(text) > 253 or not re.fullmatch(r"[a-z0-9-]{1,63}(\.[a-z0-9-]{1,63})*", text.lower()):
        raise ValueError(f"{text!r} is not a host name or IP address, like traps.example.org")
    return text.lower()


Address = Annotated[str, AfterValidator(_an_address)]


class BrokerSettings(Section):
    # What traps call this server. With none, only traps on this machine can connect.
    address: Address | None = None
    former_addresses: tuple[Address, ...] = ()  # the certificate covers these too
    port: int = Field(8883, ge=1, le=65535)  # with TLS
    listen: Address | None = None  # by default every interface
    local_port: int = Field(11883, ge=1, le=65535)  # on loopback, without TLS
    on_this_machine: bool = True  # otherwise ingest connects to `address`, as traps do

    @model_validator(mode="after")
    def _reachable(self) -> Self:
        if not self.on_this_machine and self.address is None:
            raise ValueError("a broker on another machine needs its address")
        return self


class ServerSettings(Section):
    database: str | None = None  # a SQLAlchemy URL; by default SQLite in the data folder
    images: str | None = None  # an fsspec URL; by default a folder in the data folder
    image_options: dict[str, Any] = Field(default_factory=dict)  # passed to that file system
    workers: bool = False  # `trapline worker` does the background work, and `serve` leaves it
    host: str = "127.0.0.1"  # where the dashboard listens
    port: int = Field(8000, ge=0, le=65535)
    broker: BrokerSettings = Field(default_factory=BrokerSettings)
    identify: IdentifySettings = Field(default_factory=IdentifySettings)
    # Like "https://tiles.example/{z}/{x}/{y}.png". Its host learns which places the map shows.
    map_tiles: str | None = None
    map_credit: str = ""  # the line that those tiles' terms ask for


def load_settings(data: Path) -> ServerSettings:
    path = data / FILE_NAME
    try:
        return ServerSettings.model_validate(_table(path))
    except ValidationError as error:
        raise explained(error, str(path)) from None


def save_address(data: Path, address: str) -> bool:
    """Write where traps find this server, keeping the rest of the file. True if that is news."""
    before = load_settings(data).broker
    try:
        address = _an_address(address.strip())
    except ValueError as error:
        raise UserError(f"{error}; a port goes in {FILE_NAME}, as broker.port") from None
    if address == before.address:
        return False
    path = data / FILE_NAME
    document = tomlkit.parse(path.read_text("utf-8-sig") if path.exists() else "")
    broker = document.setdefault("broker", tomlkit.table())
    broker["address"] = address
    if before.address is not None:  # traps in the field still call it that
        broker["former_addresses"] = sorted({*before.former_addresses, before.address} - {address})
    write_atomically(path, tomlkit.dumps(document).encode(), permissions=0o600)
    return True


def adopt_settings(data: Path, former: Path) -> None:
    """Take a former server's settings where this one has none, except where it kept its data."""
    path = data / FILE_NAME
    own = _table(path)
    taken = {name: value for name, value in _table(former).items() if name not in _STORAGE}
    if taken.keys() - own.keys():
        write_atomically(path, tomlkit.dumps(taken | own).encode(), permissions=0o600)


def _table(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}
    except UnicodeDecodeError:
        raise UserError(f"{path}: not UTF-8 text; save it again with that encoding") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UserError(f"{path}: {error}") from None

"""The one file that makes a trap a member of a fleet."""

import hmac
from pathlib import Path
from typing import Annotated, Literal, Self

import msgspec
from msgspec import Meta

from trapline.shared.errors import UserError
from trapline.shared.records import Sha256
from trapline.shared.sync.envelope import TRAP_NAME

_MAX_FILE_BYTES = 64_000


class Credentials(msgspec.Struct, frozen=True, kw_only=True):
    format: Literal[1] = 1
    trap: Annotated[str, Meta(pattern=rf"\A{TRAP_NAME}\Z")]
    secret: Sha256  # 32 random bytes
    host: Annotated[str, Meta(min_length=1)] | None = None  # None for a trap with no network
    port: Annotated[int, Meta(ge=1, le=65535)] = 8883
    authority: str | None = None  # the server's own certificate authority; None on loopback

    def __post_init__(self) -> None:
        if self.authority is None and self.host not in (None, "127.0.0.1"):
            raise ValueError("a server on another machine needs its certificate authority")

    def __repr__(self) -> str:
        return f"Credentials(trap={self.trap!r})"

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with path.open("rb") as file:
                return msgspec.json.decode(file.read(_MAX_FILE_BYTES).decode("utf-8-sig"), type=cls)
        except OSError as error:
            raise UserError(f"{path}: {error.strerror}") from None
        except (ValueError, msgspec.DecodeError, RecursionError) as error:
            raise UserError(f"{path} is not a file from `trapline enrol`: {error}") from None

    def to_json(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self)) + b"\n"

    @property
    def key(self) -> bytes:
        return signing_key(self.secret)

    @property
    def password(self) -> str:
        return broker_password(self.secret)


def signing_key(secret: str) -> bytes:
    return hmac.digest(bytes.fromhex(secret), b"envelope", "sha256")


def broker_password(secret: str) -> str:
    """The broker sees this, and cannot get from it to the key that signs envelopes."""
    return hmac.digest(bytes.fromhex(secret), b"broker", "sha256")[:16].hex()

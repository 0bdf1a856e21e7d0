"""The signed wrapper round every message, the same by MQTT and on a USB stick."""

import hashlib
import hmac
import re
import struct
import zlib
from dataclasses import dataclass
from typing import Any, Self

import msgspec

from trapline.shared.sync.messages import Down, Images, Up

VERSION = 1
MAX_ENVELOPE_BYTES = 1_000_000  # half of what Mosquitto 2.1 lets through by default
MAX_BODY_BYTES = 4_000_000
TRAP_NAME = r"[A-Za-z0-9][A-Za-z0-9_-]{0,47}"

_MAGIC = b"TL"
_UP, _DOWN = b"U", b"D"
_HEADER = struct.Struct(">2sBc?B")  # magic, version, direction, compressed, length of the name
_SIGNATURE_BYTES = 16

_UP_DECODER = msgspec.msgpack.Decoder(Up)
_DOWN_DECODER = msgspec.msgpack.Decoder(Down)


class EnvelopeError(Exception):
    """The envelope cannot be used. The message says why."""


def seal(trap: str, key: bytes, message: Up | Down) -> bytes:
    body = msgspec.msgpack.encode(message)
    compressed = False
    if not isinstance(message, Images) and len(smaller := zlib.compress(body)) < len(body):
        body, compressed = smaller, True
    direction = _UP if isinstance(message, Up) else _DOWN
    signed = _HEADER.pack(_MAGIC, VERSION, direction, compressed, len(trap)) + trap.encode() + body
    return signed + _signature(key, signed)


@dataclass(frozen=True)
class Envelope:
    """Only `trap` can be read before the signature is checked: it says whose key to use."""

    trap: str
    _content: bytes

    @classmethod
    def parse(cls, content: bytes) -> Self:
        if len(content) > MAX_ENVELOPE_BYTES:
            raise EnvelopeError(f"larger than {MAX_ENVELOPE_BYTES:,} bytes")
        if len(content) <= _HEADER.size + _SIGNATURE_BYTES or not content.startswith(_MAGIC):
            raise EnvelopeError("not a trapline envelope")
        _, version, _, _, name_length = _HEADER.unpack_from(content)
        if version != VERSION:
            raise EnvelopeError(f"of version {version}, and this trapline reads only {VERSION}")
        trap = content[_HEADER.size : _HEADER.size + name_length].decode("latin-1")
        if not re.fullmatch(TRAP_NAME, trap):
            raise EnvelopeError("it names no trap")
        return cls(trap, content)

    def open_up(self, key: bytes) -> Up:
        message: Up = self._open(key, _UP, _UP_DECODER)
        return message

    def open_down(self, key: bytes) -> Down:
        message: Down = self._open(key, _DOWN, _DOWN_DECODER)
        return message

    def _open(self, key: bytes, wanted: bytes, decoder: "msgspec.msgpack.Decoder[Any]") -> Any:
        signed, signature = self._content[:-_SIGNATURE_BYTES], self._content[-_SIGNATURE_BYTES:]
        if not hmac.compare_digest(signature, _signature(key, signed)):
            raise EnvelopeError("its signature is wrong: it is damaged, or made with another key")
        _, _, direction, compressed, name_length = _HEADER.unpack_from(signed)
        if direction != wanted:
            raise EnvelopeError("it was made to travel the other way")
        body = signed[_HEADER.size + name_length :]
        try:
            if compressed:
                inflater = zlib.decompressobj()
                body = inflater.decompress(body, MAX_BODY_BYTES)
                if not inflater.eof:
                    raise EnvelopeError(f"cut short, or over {MAX_BODY_BYTES:,} bytes unpacked")
            return decoder.decode(body)
        except (zlib.error, ValueError, msgspec.DecodeError, RecursionError) as error:
            raise EnvelopeError(f"malformed: {error}") from None


def digest_of(packed_record: bytes | msgspec.Raw) -> bytes:
    """What a receipt quotes to show that the record arrived as the trap holds it."""
    return hashlib.sha256(packed_record).digest()[:8]


def _signature(key: bytes, signed: bytes) -> bytes:
    return hmac.digest(key, signed, "sha256")[:_SIGNATURE_BYTES]

"""Saved state: msgspec structs, numpy arrays and complex numbers as compressed MessagePack."""

import io
import zlib
from typing import Any, TypeVar

import msgspec
import numpy as np

from trapline.shared.errors import UserError

State = TypeVar("State")


def pack(state: object) -> bytes:
    return zlib.compress(msgspec.msgpack.encode(state, enc_hook=_pack_array), 1)


def unpack(saved: bytes, shape: type[State]) -> State:
    try:
        return msgspec.msgpack.decode(zlib.decompress(saved), type=shape, dec_hook=_unpack_array)
    except (zlib.error, msgspec.DecodeError) as error:
        raise UserError(f"the saved counting state cannot be used: {error}") from None


def _pack_array(array: Any) -> Any:
    if isinstance(array, complex):
        return float(array.real), float(array.imag)
    if isinstance(array, np.generic):
        return array.item()
    content = io.BytesIO()
    np.save(content, array, allow_pickle=False)
    return content.getvalue()


def _unpack_array(kind: type, content: Any) -> Any:
    if kind is complex:
        return complex(*content)
    return np.load(io.BytesIO(content), allow_pickle=False)

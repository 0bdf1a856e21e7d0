"""The hotspot takes the radio from the trap's Wi-Fi, so it must close even after a crash."""

import contextlib

from trapline.device.hardware.errors import HardwareError
from trapline.device.parts import Parts


def open_hotspot(parts: Parts) -> str:
    """Give the trap's address on it."""
    parts.memory.hotspot_open = True
    parts.recorder.commit(always=True)
    return parts.board.host.open_hotspot()


def close_hotspot(parts: Parts) -> None:
    if parts.memory.hotspot_open:
        with contextlib.suppress(HardwareError):  # the next start tries again
            parts.board.host.close_hotspot()
            parts.memory.hotspot_open = False

"""systemd's watchdog, which restarts the firmware when it is no longer fed."""

import contextlib
import socket


class Watchdog:
    def __init__(self, address: str | None = None) -> None:
        """`address` is NOTIFY_SOCKET. Without one there is nobody to tell."""
        self._address = f"\0{address[1:]}" if address and address.startswith("@") else address

    def ready(self) -> None:
        self._send(b"READY=1")

    def feed(self) -> None:
        self._send(b"WATCHDOG=1")

    def _send(self, message: bytes) -> None:
        if not self._address:
            return
        # If systemd cannot hear us it will restart us, which is all that could be done here.
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line, contextlib.suppress(OSError):
            line.sendto(message, socket.MSG_DONTWAIT, self._address)

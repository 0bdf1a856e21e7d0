"""Opening a port, with an error that a person can act on."""

import errno
import socket

from trapline.shared.errors import UserError


def listen_on(host: str, port: int) -> socket.socket:
    """Port 0 takes any that is free."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise UserError(f"port {port} is in use: is another trapline running?") from None
        raise UserError(f"cannot listen on {host}:{port}: {error.strerror}") from None


def is_free(host: str, port: int) -> bool:
    try:
        listen_on(host, port).close()
    except UserError:
        return False
    return True

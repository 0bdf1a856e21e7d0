"""The error that every part raises, whatever its library does."""

from trapline.shared.errors import UserError


class HardwareError(UserError):
    """A part is missing or has failed. The trap reports it and carries on."""

"""The error that is shown to people as it stands."""


class UserError(Exception):
    """A mistake that the user can mend. The message is one line and names the cause."""

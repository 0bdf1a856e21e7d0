"""The firmware that runs on a trap."""

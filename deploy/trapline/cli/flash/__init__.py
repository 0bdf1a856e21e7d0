"""`trapline flash`: from a stock Raspberry Pi OS card to one that boots as a trap."""

"""The counting rule of each kind of trap."""

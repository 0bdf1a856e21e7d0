"""Whether a trap works, and how to mend it where it does not."""

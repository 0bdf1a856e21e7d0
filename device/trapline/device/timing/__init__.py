"""What time it is, how far that can be trusted, and which captures have fallen due."""

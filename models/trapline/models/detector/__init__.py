"""Training and exporting the insect detector."""

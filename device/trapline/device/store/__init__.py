"""Everything that a trap keeps: records, images, checkpoints and orders."""

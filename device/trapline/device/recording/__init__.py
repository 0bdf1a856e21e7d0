"""From frames to committed records, whatever the model or the disk does."""

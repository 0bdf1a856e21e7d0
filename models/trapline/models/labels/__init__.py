"""Photos with boxes, in the formats that labelling tools write."""

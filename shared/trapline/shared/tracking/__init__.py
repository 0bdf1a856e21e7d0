"""Following detections from frame to frame."""

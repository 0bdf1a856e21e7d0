"""`trapline demo`: a whole fleet in one process, with only the cameras and the clock simulated."""

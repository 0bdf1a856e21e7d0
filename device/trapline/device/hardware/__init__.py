"""The parts of a trap, each real or simulated."""

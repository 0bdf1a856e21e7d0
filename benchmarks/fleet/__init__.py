"""Proofs and timings of sync. Run each from the root: `python -m benchmarks.fleet.NAME`."""

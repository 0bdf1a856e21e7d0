"""Drawn scenes for the demo, the tests and the simulated camera."""

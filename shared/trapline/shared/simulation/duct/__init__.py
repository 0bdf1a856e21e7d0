"""Drawn crickets in a drawn duct, for the demo, for training and for measuring."""

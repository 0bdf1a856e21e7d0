"""Fitting heads to folders of photos, and building the bundled ones. None of it needs torch."""

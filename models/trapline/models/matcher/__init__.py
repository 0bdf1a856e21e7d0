"""Fitting the sticky card's matcher on insects lifted from real photos."""

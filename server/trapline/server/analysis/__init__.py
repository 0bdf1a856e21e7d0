"""Rates, rhythms and richness, as plain functions of `Series` that a notebook can call."""

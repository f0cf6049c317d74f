"""Fit an `Association` to annotated footage."""

"""Morphological quality, coverage and the report."""

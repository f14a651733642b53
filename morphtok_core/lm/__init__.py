"""Pretraining and scoring. The only package that imports torch."""

"""Chunking, vocabularies, the encoders and the saved folder."""

"""The `morph` and `word` encodings, whose case and spacing are marker tokens."""

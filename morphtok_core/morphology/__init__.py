"""The index and its segmenter, for any language."""

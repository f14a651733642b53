"""Spanish morphology: lexicon, grammar, index and segmenter."""

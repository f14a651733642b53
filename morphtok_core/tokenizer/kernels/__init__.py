"""The kernels that counting and the encodings share: chunks, spellings, spans and their cache."""

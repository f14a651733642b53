"""The rebuild job: a versioned store of vocabularies."""

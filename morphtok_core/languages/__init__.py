"""The languages: each is a generator of an index, and its tables."""

"""The compiled twin of `readable.py`, and the learner's passes."""

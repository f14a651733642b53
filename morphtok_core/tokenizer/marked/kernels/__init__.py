"""The compiled twins of `readable.py`, and the pass of the compact learner."""

"""Cuts for any of simplemma's languages, induced from its lists of forms with no grammar."""

"""The count job: from a corpus to frequency tables."""

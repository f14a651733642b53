"""The vocab job: from the counts to a tokenizer."""

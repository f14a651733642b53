"""Finding the documents whose text an earlier document has."""

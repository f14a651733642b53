"""`--filter`: its conditions, the fields that they name, and the rows that pass."""

"""Running Python functions on Spark."""

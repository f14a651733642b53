"""The Spark jobs, their settings and the command line."""

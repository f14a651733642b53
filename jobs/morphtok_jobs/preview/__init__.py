"""The dry run: what a job would read and write, judged from a sample, without Spark."""

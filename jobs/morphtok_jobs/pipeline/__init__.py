"""Each command from start to finish: guard the folder, call its jobs, publish what they staged."""

from morphtok_jobs.pipeline.run import run_pipeline

__all__ = ["run_pipeline"]

"""Each command from start to finish: guard the folder, call its jobs, publish what they staged."""

from morphtok_jobs.pipeline.sharding import run_pipeline

__all__ = ["run_pipeline"]

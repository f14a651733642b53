"""The settings of the rebuild job."""

from pydantic import Field

from morphtok_jobs.keys import Keys


class RebuildSettings(Keys):
    """How a new version must relate to the one in use."""

    keep_ids: bool = False
    max_drift: float = Field(0.05, ge=0)

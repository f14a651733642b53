"""What can be wrong with a whole input file. Each message names the file and the fix."""

from collections.abc import Sequence

from morphtok_core.errors import MorphtokError


class DamagedFileError(MorphtokError):
    """Truncated or corrupt bytes, as opposed to a storage failure that a retry may cure."""

    def __init__(self, name: str, why: str) -> None:
        super().__init__(name, why)
        self.name, self.why = name, why.strip().partition("\n")[0].rstrip(".")

    def __str__(self) -> str:
        return (
            f"{self.name}: is damaged: {self.why}. "
            "Fetch it again, or give --skip-damaged to go on without it."
        )


class NoTextError(MorphtokError):
    """A file has `fields`, but none that is known to hold its text."""

    def __init__(self, message: str, fields: Sequence[tuple[str, ...]] = ()) -> None:
        super().__init__(message)
        self.fields = fields


class NotDataError(Exception):
    """Planning passes over this file, for the reason given."""


def file_changed(name: str) -> MorphtokError:
    return MorphtokError(f"{name}: changed or vanished after the job began. Run it again.")


def record_too_large(place: str, limit: int) -> MorphtokError:
    return MorphtokError(
        f"{place}: a record is larger than the limit of {limit:,} bytes. "
        "Split or remove it, or raise --max-record-bytes. "
        "If this is plain text, check that --documents is right."
    )

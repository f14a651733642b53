"""The account of every record: read = kept + filtered + skipped."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from morphtok_core.errors import MorphtokError

EMPTY = "empty text"
NULL = "null text"
INVALID_UTF8 = "invalid UTF-8"
NOT_JSON = "invalid JSON"
NOT_OBJECT = "not a JSON object"
NO_TEXT = "no text field"
NOT_STRING = "text is not a string"
FILTER_TYPE = "filtered field has another type"
BAD_QUOTES = "bad quoting"
BAD_COLUMNS = "wrong number of columns"
REPEATED_HEADER = "repeated header"

# Crawls are full of empty pages and tables are joined, so these are no sign of a misread file.
_HARMLESS = (EMPTY, NULL, REPEATED_HEADER)
_TOLERATED_BAD_RECORDS = 10
# Tallies travel to the driver, so the list is bounded. The counts are always exact.
_LISTED_PER_REASON = 1000
_ENCODING_HINT = "If the file is not UTF-8, give its encoding: --encoding windows-1252."


class SkippedRecord(NamedTuple):
    file: str
    line: int
    """From 1. The row, in a Parquet or Arrow file."""
    reason: str

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}: {self.reason}"


@dataclass
class Tally:
    read: int = 0
    filtered: Counter[str] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)
    repaired: int = 0
    """Documents in which a lone surrogate became U+FFFD."""
    listed: list[SkippedRecord] = field(default_factory=list)
    damaged: dict[str, str] = field(default_factory=dict)
    """What `skip_damaged` left out, and why. None of its records count as read."""
    without_url: int = 0
    """Documents that `--exclude` could not judge."""
    matched: set[int] = field(default_factory=set)
    """The entries of `--exclude` that have left out a document, by their place in its list."""

    @property
    def kept(self) -> int:
        return self.read - self.filtered.total() - self.skipped.total()

    @property
    def first_bad(self) -> SkippedRecord | None:
        return min((r for r in self.listed if r.reason not in _HARMLESS), default=None)

    def skip(self, record: SkippedRecord) -> None:
        self.skipped[record.reason] += 1
        if self.skipped[record.reason] <= _LISTED_PER_REASON:
            self.listed.append(record)

    def merge(self, other: "Tally") -> None:
        """Add `other` to this tally. The order of merging does not change the result."""
        self.read += other.read
        self.filtered.update(other.filtered)  # `+=` would drop a filter that left out nothing.
        self.skipped += other.skipped
        self.repaired += other.repaired
        self.damaged |= other.damaged
        self.without_url += other.without_url
        self.matched |= other.matched
        if other.listed:
            records, self.listed = sorted(self.listed + other.listed), []
            seen: Counter[str] = Counter()
            for record in records:
                seen[record.reason] += 1
                if seen[record.reason] <= _LISTED_PER_REASON:
                    self.listed.append(record)

    def to_json(self) -> dict[str, Any]:
        urls = {"without_url": self.without_url, "matched": sorted(self.matched)}
        return {
            "read": self.read,
            "filtered": dict(sorted(self.filtered.items())),
            "skipped": dict(sorted(self.skipped.items())),
            "repaired": self.repaired,
            "listed": [record._asdict() for record in sorted(self.listed)],
            "damaged": dict(sorted(self.damaged.items())),
        } | (urls if any(urls.values()) else {})

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        return cls(
            read=data["read"],
            filtered=Counter(data["filtered"]),
            skipped=Counter(data["skipped"]),
            repaired=data["repaired"],
            listed=[SkippedRecord(**record) for record in data["listed"]],
            damaged=dict(data["damaged"]),
            without_url=data.get("without_url", 0),
            matched=set(data.get("matched", ())),
        )

    def check_thresholds(self, max_bad_fraction: float = 0.001) -> None:
        """Fail if more than 10 records, and more than this share of those read, were bad."""
        bad = sum(count for reason, count in self.skipped.items() if reason not in _HARMLESS)
        if bad <= _TOLERATED_BAD_RECORDS or bad <= max_bad_fraction * self.read:
            return
        lines = [
            f"{bad:,} of {self.read:,} records are bad ({bad / self.read:.2%}; "
            f"the limit is {max_bad_fraction:.2%}).",
            *(f"  {self._describe(reason)}" for reason in self.skipped if reason not in _HARMLESS),
            "Repair the input, or raise --max-bad-fraction to skip them.",
        ]
        raise MorphtokError("\n".join(lines))

    def warnings(self) -> list[str]:
        """One line for each way in which the documents kept differ from the input."""
        lines = [f"Skipped {self._describe(reason)}" for reason in sorted(self.skipped)]
        lines += [f"Skipped {name}, which is damaged: {why}." for name, why in self.damaged.items()]
        if self.repaired:
            lines.append(f"Replaced lone surrogates with U+FFFD in {_records(self.repaired)}.")
        return lines

    def _describe(self, reason: str) -> str:
        first = min((record for record in self.listed if record.reason == reason), default=None)
        where = f", first at {first.file}, line {first.line}" if first else ""
        hint = f" {_ENCODING_HINT}" if reason == INVALID_UTF8 else ""
        return f"{_records(self.skipped[reason])} ({reason}){where}.{hint}"


def _records(count: int) -> str:
    return "1 record" if count == 1 else f"{count:,} records"

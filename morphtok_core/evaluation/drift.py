"""How a rebuilt vocabulary differs from the one before it."""

from collections.abc import Mapping

import pyarrow as pa
from pydantic import BaseModel

from morphtok_core.evaluation.coverage import CountedText, Usage
from morphtok_core.tokenizer.listing import in_a_line
from morphtok_core.tokenizer.tokenizer import Tokenizer

_EXAMPLES = 10


class Comparison(BaseModel):
    """Both versions on the same text."""

    text: str
    before: Usage
    after: Usage
    same_coverage: bool = True  # False if one counts words with entries, the other single tokens

    @property
    def loss(self) -> float:
        """The rise in tokens a word or the fall in word coverage, whichever is greater."""
        longer = self.after.tokens / self.before.tokens - 1 if self.before.tokens else 0.0
        fall = self.before.word_coverage - self.after.word_coverage
        return max(longer, fall) if self.same_coverage else longer

    def __str__(self) -> str:
        before, after = self.before, self.after
        return (
            f"On {self.text}: word coverage {before.word_coverage:.2%} -> "
            f"{after.word_coverage:.2%}, tokens a word {before.tokens_per_word:.3f} -> "
            f"{after.tokens_per_word:.3f}"
        )


class Drift(BaseModel):
    tokens_in: list[str]
    tokens_out: list[str]
    ids_changed: int  # of the tokens that both versions have
    comparisons: list[Comparison]

    @property
    def loss(self) -> float:
        return max((comparison.loss for comparison in self.comparisons), default=0.0)

    def lines(self) -> list[str]:
        def listed(tokens: list[str]) -> str:
            more = " ..." if len(tokens) > _EXAMPLES else ""
            return f"{len(tokens):,} ({in_a_line(tokens[:_EXAMPLES])}{more})" if tokens else "0"

        return [
            f"Tokens in: {listed(self.tokens_in)}",
            f"Tokens out: {listed(self.tokens_out)}",
            f"Surviving tokens with a new ID: {self.ids_changed:,}",
            *map(str, self.comparisons),
        ]


def measure_drift(before: Tokenizer, after: Tokenizer, texts: Mapping[str, pa.Table]) -> Drift:
    """Compare two versions on each of `texts`: tables of (chunk, count), by description."""
    old, new = ({name: n for n, name in enumerate(t.token_names)} for t in (before, after))

    def usage(tokenizer: Tokenizer, chunks: pa.Table) -> Usage:
        return CountedText(tokenizer.encoding.index, chunks).measure(tokenizer)

    alike = (before.encoding.lookup is None) == (after.encoding.lookup is None)
    return Drift(
        tokens_in=[name for name in new if name not in old],
        tokens_out=[name for name in old if name not in new],
        ids_changed=sum(old[name] != new[name] for name in old.keys() & new.keys()),
        comparisons=[
            Comparison(
                text=text,
                before=usage(before, chunks),
                after=usage(after, chunks),
                same_coverage=alike,
            )
            for text, chunks in texts.items()
        ],
    )

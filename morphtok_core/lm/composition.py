"""Composed embeddings: while a model trains, tokens share the vectors of their parts.

A token's embedding is its own vector plus those of its parts, over the root of their number. The
model holds only that sum, so it stays a plain Llama, and ranks share its gradient as any other.
"""

from collections import Counter
from collections.abc import Iterator, Mapping

import torch
from torch.nn.functional import embedding_bag

from morphtok_core import Tokenizer
from morphtok_core.tokenizer.encoding import Role

# The vectors learn at this many times the rate of the other weights.
PACE = 4
_FIRST_LETTERS, _LAST_LETTERS = range(3, 7), range(1, 5)


def token_parts(tokenizer: Tokenizer) -> list[list[str]]:
    """Return each token's parts, without those that no other token has."""
    listed = [
        [] if role == Role.SPECIAL else list(_parts(name, tokenizer.decode([token])))
        for token, (name, role) in enumerate(
            zip(tokenizer.token_names, tokenizer.encoding.roles, strict=True)
        )
    ]
    uses = Counter(part for parts in listed for part in parts)
    return [[part for part in parts if uses[part] > 1] for parts in listed]


def _parts(name: str, text: str) -> Iterator[str]:
    """
    >>> list(_parts("▁Sol", " Sol"))
    ['text sol', 'space', 'capital', 'first sol', 'last l', 'last ol', 'last sol']
    """
    word = text.strip().lower()
    if not word or "\ufffd" in word:  # Whitespace, a marker, or a part of a character.
        return
    yield f"text {word}"
    if text[0] == " " or name.startswith("▁"):  # Some tokenizers drop a text's first space.
        yield "space"
    if text != text.lower():
        yield "capital"
    if word[0].isalpha():
        yield from (f"first {word[:n]}" for n in _FIRST_LETTERS if n <= len(word))
        yield from (f"last {word[-n:]}" for n in _LAST_LETTERS if n <= len(word))


class Composition:
    """The vectors that are trained in place of `embeddings`, which it keeps equal to their sum."""

    def __init__(self, embeddings: torch.Tensor, tokenizer: Tokenizer, std: float) -> None:
        self._embeddings, numbers = embeddings, dict[str, int]()
        pairs = [
            (token, numbers.setdefault(part, len(numbers)))
            for token, parts in enumerate(token_parts(tokenizer))
            for part in parts
        ]
        parts = torch.randn(len(numbers), embeddings.shape[1]) * std
        table = torch.tensor(pairs, dtype=torch.int64).reshape(-1, 2)
        self._own, self._parts = embeddings.new_empty(0), embeddings.new_empty(0)
        self.load({"own": embeddings.detach(), "parts": parts, "pairs": table})

    @property
    def vectors(self) -> dict[str, torch.Tensor]:
        return {"composition.own": self._own, "composition.parts": self._parts}

    def state(self) -> dict[str, torch.Tensor]:
        """It has the pairs of token and part, so a run resumes even if `token_parts` changes."""
        return {"own": self._own, "parts": self._parts, "pairs": self._pairs}

    def load(self, state: Mapping[str, torch.Tensor]) -> None:
        device = self._embeddings.device
        self._own.data = state["own"].to(device, copy=True)  # The optimiser holds these two.
        self._parts.data = state["parts"].to(device, copy=True)
        self._pairs = state["pairs"].to(device)
        tokens, parts = self._pairs.T
        self._of_tokens = _bags(parts, tokens, len(self._own))
        self._of_parts = _bags(tokens, parts, len(self._parts))
        self._scale = (1 + tokens.bincount(minlength=len(self._own))).rsqrt()[:, None]
        self.compose()

    def take_embeddings(self) -> None:
        """Begin from embeddings that were trained without parts, and leave them as they are."""
        self._parts.zero_()
        self._own.copy_(self._embeddings.detach() / self._scale)

    def compose(self) -> None:
        summed = self._own + _sums(self._parts, *self._of_tokens)
        self._embeddings.detach().copy_(summed * self._scale)

    def pass_gradient(self) -> None:
        """Move the embeddings' gradient on to the vectors."""
        self._own.grad = self._embeddings.grad * self._scale
        self._parts.grad = _sums(self._own.grad, *self._of_parts)
        self._embeddings.grad = None


def _bags(
    members: torch.Tensor, bags: torch.Tensor, count: int
) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the members in the order of their bags, and where each bag starts."""
    sizes = bags.bincount(minlength=count)
    return members[bags.argsort(stable=True)], sizes.cumsum(0) - sizes


def _sums(vectors: torch.Tensor, members: torch.Tensor, starts: torch.Tensor) -> torch.Tensor:
    """`index_add_` adds in any order on a GPU, with which the ranks' weights would drift apart."""
    if not len(members):
        return vectors.new_zeros(len(starts), vectors.shape[1])
    return embedding_bag(members, vectors, starts, mode="sum")

"""From each source's share of the tokens to how often its documents are written.

A first pass encodes the corpus and keeps only a histogram: each source's tokens, by the random
number that decides whether a document is sampled. The weight that takes any number of tokens is
then read off it, so a share does not depend on the luck of the draw.
"""

import logging
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from morphtok_core.corpus import Tally
from morphtok_core.errors import MorphtokError
from morphtok_core.shards.manifest import Part, Share
from morphtok_core.shards.sampling import KEY_SPACE, MAX_WEIGHT, Sampler
from morphtok_jobs.shards.receipts import Receipt
from morphtok_jobs.shards.tokens import encode_documents
from morphtok_jobs.tasks.chain import Chain, read_task
from morphtok_jobs.tasks.corpus import relative_needs
from morphtok_jobs.tasks.task import Task

if TYPE_CHECKING:
    from morphtok_core import Tokenizer

_BINS = 4096
_MANY_EPOCHS = 4  # Muennighoff et al. (2023) found up to four nearly as good as new text.
_NOTABLE_MISS = 0.005
_log = logging.getLogger(__name__)


class Mix(NamedTuple):
    shares: Sequence[float]
    available: Sequence[int]  # each source's training tokens
    weights: tuple[float, ...]

    def describe(self, train: Part) -> list[Share]:
        written = np.sum([shard.source_tokens for shard in train.shards], axis=0).tolist()
        shares = [
            Share(asked=asked, reached=tokens / train.tokens, epochs=tokens / available)
            for asked, tokens, available in zip(self.shares, written, self.available, strict=True)
        ]
        for number, share in enumerate(shares, 1):
            if abs(share.reached - share.asked) > _NOTABLE_MISS:
                _log.warning(
                    f"source {number} has {share.reached:.1%} of the tokens, not "
                    f"{share.asked:.1%}: documents are written whole, and these are large for so "
                    "small an output."
                )
        return shares


def measure_task(task: Task, chain: Chain, seed: int, tokenizer: "Tokenizer") -> Receipt:
    bins: dict[int, NDArray[np.int64]] = defaultdict(lambda: np.zeros(_BINS, np.int64))
    tally = Tally()
    for read in read_task(task, chain, tally):
        batch, _, lengths, _ = encode_documents(tokenizer, read, tally)
        file, train = batch.split.file, ~batch.held_out
        draws = Sampler(seed, file.source, file.path).draws(batch.records)
        np.add.at(bins[file.source], draws[train] // (KEY_SPACE // _BINS), lengths[train])
    listed = [(source, tokens.tolist()) for source, tokens in bins.items()]
    return Receipt(facts={"tokens": listed, "tally": tally.to_json()})


def plan_mix(receipts: Sequence[Receipt], shares: Sequence[float], budget: int | None) -> Mix:
    bins = np.zeros((len(shares), _BINS), np.int64)
    for receipt in receipts:
        for source, tokens in receipt.facts["tokens"]:
            bins[source] += tokens
    available = bins.sum(axis=1).tolist()
    epochs = plan_epochs(shares, available, budget)
    return Mix(shares, available, tuple(map(_weight, bins, epochs)))


def plan_epochs(
    shares: Sequence[float], available: Sequence[float], budget: int | None
) -> list[float]:
    """Return how often to write each source's tokens. Without a budget, the most is once."""
    needs = relative_needs(shares, available)
    epochs = [need * budget if budget else need / max(needs) for need in needs]
    for number, times in enumerate(epochs, 1):
        words = f"source {number} is written {times:,.2f} times to fill its share"
        if times > MAX_WEIGHT:
            raise MorphtokError(
                f"--token-budget: source {number} would be written {times:,.0f} times, and the "
                f"most is {MAX_WEIGHT}. Lower the budget or its --share."
            )
        if times > _MANY_EPOCHS:
            _log.warning("%s. Beyond %d times, repeats teach little.", words, _MANY_EPOCHS)
        elif times > 1:
            _log.info("%s.", words.capitalize())
    return epochs


def _weight(bins: NDArray[np.int64], epochs: float) -> float:
    whole, part = divmod(epochs, 1)
    below = np.append(0, bins.cumsum())
    fraction = np.interp(part * below[-1], below, np.linspace(0, 1, _BINS + 1))
    return whole + float(fraction) if part else whole

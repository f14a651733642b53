"""Learning a portable vocabulary: entries and scores under which plain Viterbi cuts at morphemes.

The encoder knows no boundaries, so the scores must carry them. Each round fits the entries'
weights to lower the expected number of tokens and false cuts, drops the entries that save least
under those weights, and adds the stretches that would save most.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor

import numpy as np
import pyarrow as pa

from morphtok_core.native.jit import Array
from morphtok_core.tokenizer.portable.fitting import Fitting
from morphtok_core.tokenizer.portable.kernels.lattice import Examples
from morphtok_core.tokenizer.portable.vocabulary import COST_SCALE
from morphtok_core.tokenizer.ties import untie

# By round, the entries kept and added, as multiples of the size. The last rounds drop little at a
# time, because two entries that stand in for each other both look worthless.
_ROUNDS = [
    *[(1.4, 0.5)] * 3,
    (1.3, 0.3),
    (1.2, 0.2),
    (1.1, 0.1),
    (1.05, 0.05),
    (1.02, 0.02),
    (1, 0),
]
_RATES = [8.0] * 3
_LAST_RATES = [8.0, 5.0, 3.0, 2.0, 1.0, 0.5]
# As fine as keeps the lightest weight within HIGHEST_COST, so that paths seldom tie by chance.
_COST_OF_A_NAT = 19 * COST_SCALE
# Avoiding false cuts costs tokens. They are priced at this share of the tokens' loss, within these
# limits for one cut, so a crowded vocabulary pays no more for them than a roomy one.
_FALSE_CUTS_SHARE, _CHEAPEST_CUT, _DEAREST_CUT = 0.24, 4.0, 14.0


def learn_costs(
    rows: Examples,
    size: int,
    letters: Sequence[str],
    seeds: Sequence[str],
    admits: Callable[[str], bool],
) -> dict[str, int]:
    """Return at most `size` entries with their costs, the most used first.

    They are the `letters`, the `seeds`, and the best of the texts that it `admits`.
    """
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        required, weights = [*letters, *seeds], _first_weights(rows, size, admits, pool)
        entries = _select(required, weights, len(required) + len(weights))
        fitting, false_cut = Fitting(rows, pool), _DEAREST_CUT
        for keep, add in _ROUNDS:
            fitting.fit(entries, weights, false_cut, _RATES)
            wanted = int(2 * add * size) + len(entries) // 4 if add else 0
            ranked = fitting.ranked()
            proposing = pool.submit(fitting.proposed, wanted, admits)
            kept = _select(required, ranked, int(keep * size))
            fitted, proposed = fitting.weights(), proposing.result()
            weights = proposed | fitted
            entries = _select(kept, proposed, len(kept) + int(add * size))
            price = _FALSE_CUTS_SHARE / max(fitting.false_cuts(), _FALSE_CUTS_SHARE / _DEAREST_CUT)
            false_cut = max(price, _CHEAPEST_CUT)
        fitting.fit(entries, weights, false_cut, _LAST_RATES)
    weights = fitting.weights()
    costs = {entry: round(-math.log(weight) * _COST_OF_A_NAT) for entry, weight in weights.items()}
    costs |= {seed: _below_any_split(seed, costs) for seed in seeds}
    offsets = rows.starts[rows.offsets]
    texts = pa.StringArray.from_buffers(len(offsets) - 1, *map(pa.py_buffer, (offsets, rows.text)))
    return untie(costs, texts, set(seeds), _COST_OF_A_NAT)


def _select(required: list[str], ranked: Iterable[str], size: int) -> list[str]:
    """Add entries in order while they fit, each with its characters."""
    chosen = dict.fromkeys(required)
    letters = set[str]()  # Those that are known to be chosen.
    for entry in ranked:
        if len(chosen) >= size:
            break
        if letters.issuperset(entry):
            chosen[entry] = None
            continue
        new = dict.fromkeys(part for part in [*entry, entry] if part not in chosen)
        if len(chosen) + len(new) <= size:
            chosen |= new
            letters.update(entry)
    return list(chosen)


def _below_any_split(entry: str, costs: dict[str, int]) -> int:
    """Return a cost at which `entry` alone is always one token."""
    cheapest = [0]
    for end in range(1, len(entry) + 1):
        known = (start for start in range(end) if entry[start:end] in costs)
        cheapest.append(min(cheapest[start] + costs[entry[start:end]] for start in known))
    return cheapest[-1] - 1


def _first_weights(
    rows: Examples, size: int, admits: Callable[[str], bool], pool: Executor
) -> dict[str, float]:
    """Start from the commonest characters, morphemes and rows, the longer ones favoured."""
    begins_row = np.zeros(len(rows.inside), np.bool_)
    begins_row[rows.offsets[:-1]] = True
    begins_morpheme = begins_row | (rows.inside < np.roll(rows.inside, 1))
    found = [
        (pool.submit(_commonest, rows, begins, int(share * size)), favour)
        for begins, share, favour in (
            (np.ones_like(begins_row), 0.2, 0.001),
            (begins_morpheme, 0.4, 0.03),
            (begins_row, 0.8, 0.1),
        )
    ]
    weights: dict[str, float] = {}
    total = math.fsum(rows.prices)
    for commonest, favour in found:
        for part, price in commonest.result():
            if admits(part):
                weights[part] = max(weights.get(part, 0), favour * math.sqrt(price / total))
    return weights


def _commonest(rows: Examples, begins: Array, limit: int) -> Iterable[tuple[str, float]]:
    """Cut the rows before each character that `begins` a part. Return the dearest parts in all."""
    offsets = rows.starts[np.append(begins, True)]
    parts = pa.StringArray.from_buffers(len(offsets) - 1, *map(pa.py_buffer, (offsets, rows.text)))
    distinct = parts.dictionary_encode()
    prices = rows.prices.repeat(np.add.reduceat(begins, rows.offsets[:-1], dtype=np.int32))
    sums = np.bincount(distinct.indices.to_numpy(), prices)
    top = np.argsort(-sums, kind="stable")[:limit]
    return zip(distinct.dictionary.take(top).to_pylist(), sums[top].tolist(), strict=True)

"""Learning a portable vocabulary."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa

from morphtok_core.tokenizer.kernels import lattice as passes
from morphtok_core.tokenizer.kernels.jit import Array
from morphtok_core.tokenizer.kernels.lattice import Lattice, Rows
from morphtok_core.tokenizer.kernels.trie import compile_nodes
from morphtok_core.tokenizer.portable.vocabulary import ASCII, COST_SCALE, may_be_entry

Weights = dict[str, float]
P = dict(
    eta=1.5,
    eps=0.3,
    steps=2,
    last=6,
    use=0.05,
    loo=1.0,
    boost=4.0,
    base=1e-3,
    log=0,
    rounds=[(1.4, 0.5)] * 3
    + [(1.3, 0.3), (1.2, 0.2), (1.1, 0.1), (1.05, 0.05), (1.02, 0.02), (1.0, 0.0)],
)
_PER_CHARACTER = 1024.0
_LIGHTEST = 1e-8


def learn_costs(rows: Rows, size: int, required: Sequence[str]) -> dict[str, int]:
    required = [*ASCII, *required]
    weights = dict.fromkeys(required, _LIGHTEST * 100) | _first_weights(rows, size)
    entries = _select([*required, *weights], len(weights))
    for keep, add in P["rounds"]:
        model = _Model(rows, entries, weights)
        use = model.fit(P["steps"], P["eta"])
        ranked, proposed = model.rank(use), model.propose(int(add * size))
        weights |= proposed | model.weights()
        kept = _select([*required, *ranked], int(keep * size))
        entries = _select([*kept, *proposed], len(kept) + int(add * size))
    model = _Model(rows, entries, weights)
    for step in range(P["last"]):
        use = model.fit(1, P["eta"] * (1 - step / P["last"]))
    weights = model.weights()
    order = np.argsort(-use[1:], kind="stable")
    return {entries[n]: round(-np.log(weights[entries[n]]) * 8 * COST_SCALE) for n in order}


def _select(ranked: Iterable[str], size: int) -> list[str]:
    chosen: dict[str, None] = {}
    for entry in ranked:
        if len(chosen) >= size:
            break
        new = [part for part in dict.fromkeys([*entry, entry]) if part not in chosen]
        if len(chosen) + len(new) <= size:
            chosen |= dict.fromkeys(new)
    return list(chosen)


def _first_weights(rows: Rows, size: int) -> Weights:
    positions = np.arange(len(rows.inside))
    weights = {}
    total = rows.token_prices.sum()
    bounds = np.flatnonzero(np.append(rows.inside[1:], 0) | rows.inside)
    is_start = np.zeros(len(rows.inside), bool)
    is_start[rows.offsets[:-1]] = True
    morphs = np.flatnonzero(is_start | ((rows.inside == 0) & (np.roll(rows.inside, 1) == 1)))
    for starts, share, factor in (
        (positions, 0.2, 0.01),
        (morphs, 0.4, 0.3),
        (rows.offsets[:-1], 0.8, 1),
    ):
        offsets = np.append(rows.starts[starts], len(rows.text)).astype(np.int32)
        parts = pa.StringArray.from_buffers(
            len(starts), pa.py_buffer(offsets), pa.py_buffer(rows.text)
        )
        prices = rows.token_prices[np.searchsorted(rows.offsets, starts, "right") - 1]
        sums = (
            pa.table({"part": parts, "price": prices})
            .group_by("part", use_threads=False)
            .aggregate([("price", "sum")])
        )
        top = sums.sort_by([("price_sum", "descending"), ("part", "ascending")])[
            : int(share * size)
        ]
        for part, price in zip(top["part"].to_pylist(), top["price_sum"].to_pylist()):
            if may_be_entry(part):
                weights[part] = max(
                    weights.get(part, 0), P["base"] * factor * np.sqrt(price / total) * 100
                )
    return weights


class _Model:
    def __init__(self, rows: Rows, entries: list[str], weights: Weights) -> None:
        self._rows, self._entries, self._sums = rows, entries, passes.new_sums()
        self._scales = np.array([1.0, *(_PER_CHARACTER ** len(entry) for entry in entries)])
        self._weights = np.array([1.0, *(weights.get(entry, _LIGHTEST * 100) for entry in entries)])
        spellings = [b"", *map(str.encode, entries)]
        self._sizes = np.array(list(map(len, spellings)))
        nodes = compile_nodes(spellings, range(1, len(spellings)))
        arcs, room = 5 * len(rows.inside), 0
        while arcs > room:
            room = arcs
            self._lattice = Lattice(
                np.empty(len(rows.starts), np.int32),
                np.empty(room, np.uint32),
                np.empty(room, np.uint8),
            )
            arcs = passes.fill_lattice(rows, nodes, self._lattice)

    def _run(self, kernel, out):
        return kernel(self._rows, self._lattice, self._weights * self._scales, self._sums, out)

    def weights(self) -> Weights:
        return dict(zip(self._entries, self._weights[1:].tolist(), strict=True))

    def fit(self, steps: int, rate: float) -> Array:
        for _ in range(steps):
            totals = np.zeros((len(self._weights), 3))
            loss = self._run(passes.pull, totals)
            helps, harms, use = totals.T
            pull = rate * (helps - harms) / (helps + harms + P["eps"])
            moved = self._weights * np.where(pull > 0, 1 + pull, 1 / (1 + abs(pull)))
            self._weights[1:] = moved.clip(
                np.where(self._scales == _PER_CHARACTER, _LIGHTEST, 1e-20), 0.5
            )[1:]
            if P["log"]:
                print(len(self._entries), int(loss), int(use.sum()), self._lattice.firsts[-1])
        return use

    def rank(self, use: Array) -> list[str]:
        totals = np.zeros((len(self._weights), 2))
        self._run(passes.appraise, totals)
        saved, largest = totals.T
        worth = saved - P["loo"] * largest + P["use"] * use
        worth += use * (self._sizes - 1) * (self._scales == _PER_CHARACTER)
        return [self._entries[n] for n in np.argsort(-worth[1:], kind="stable")]

    def propose(self, limit: int) -> Weights:
        if not limit:
            return {}
        votes = np.zeros(1 << 21, passes.VOTE)
        self._run(passes.propose, votes)
        votes = votes[votes["gain"] > 0]
        best = votes[
            np.argsort(P["loo"] * votes["once"] - votes["gain"], kind="stable")[: 2 * limit + len(self._entries) // 4]
        ]
        text, proposed = self._rows.text.tobytes(), {}
        for weight, (start, end) in zip(best["weight"].tolist(), best["place"].tolist(), strict=True):
            if may_be_entry(entry := text[start:end].decode()):
                proposed[entry] = min(
                    0.5, max(1e-20, P["boost"] * weight / _PER_CHARACTER ** len(entry))
                )
        return proposed

"""The portable learner's passes over a lattice: every way to spell every row with the tokens.

A path's probability is in proportion to the product of its tokens' weights. Its loss is the row's
price for each token, and several times that for a cut inside a morpheme. One sweep each way gives
a row's expected loss, and how each token changes it, in time that is linear in the row. Only the
four basic operations are used, in a fixed order, so that machines do not round differently.
"""

from typing import NamedTuple

import numpy as np

from morphtok_core.native.jit import Array, inline, kernel
from morphtok_core.native.trie import ROOT, child, token_at
from morphtok_core.tokenizer.portable.vocabulary import LONGEST_TOKEN

LONGEST_ROW = 49  # Characters: a chunk and its space.
NO_TOKEN = 0  # Stands for the bytes of a character that has none.
HELP, HARM, USE = range(3)  # The columns that `pull` adds to.
SAVED, LARGEST = range(2)  # And `appraise`.
MOST_BALLOTS = LONGEST_ROW * (LONGEST_ROW + 1) // 2  # Of one row.
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_BEFORE, _LOSS_BEFORE, _AFTER, _LOSS_AFTER, _OTHERS, _LOSS_OTHERS, _REST = range(7)


class Examples(NamedTuple):
    """Training text. Positions count characters, through all the rows."""

    text: Array
    starts: Array  # Where each character starts in `text`, and where the last ends.
    inside: Array  # Whether a cut before each character is inside a morpheme.
    offsets: Array  # Where each row starts. None is longer than LONGEST_ROW.
    counts: Array  # How often each row occurs.
    prices: Array  # The loss for each token of a row.
    false_cut: float = 1.0  # A cut inside a morpheme adds that of this many tokens.


class Lattice(NamedTuple):
    firsts: Array  # The arcs from position i are those from firsts[i] to firsts[i + 1].
    tokens: Array
    lengths: Array


def new_sums() -> Array:
    """By position, the weight of the paths before and after it, and each times their mean loss."""
    return np.zeros((LONGEST_ROW + 1, 7))


@kernel
def fill_lattice(rows: Examples, nodes: Array, lattice: Lattice) -> int:
    """Return the number of arcs. If `lattice` has too few places, it is only good for that."""
    arcs, room = 0, len(lattice.tokens)
    for row in range(len(rows.offsets) - 1):
        end = rows.offsets[row + 1]
        for begin in range(rows.offsets[row], end):
            lattice.firsts[begin], node = arcs, ROOT
            for position in range(begin, end):
                for byte in range(rows.starts[position], rows.starts[position + 1]):
                    node = child(nodes, node, rows.text[byte] + 0) if node else 0
                token = token_at(nodes, node)
                if token >= 0 or position == begin:
                    if arcs < room:
                        lattice.tokens[arcs] = token if token >= 0 else NO_TOKEN
                        lattice.lengths[arcs] = position + 1 - begin
                    arcs += 1
                if not node:
                    break
    lattice.firsts[len(rows.inside)] = arcs
    return arcs


@inline
def _price(rows: Examples, row: int, position: int) -> float:
    return float(rows.prices[row] * (1 + rows.false_cut * rows.inside[position]))


@inline
def _arcs(lattice: Lattice, position: int) -> range:
    return range(np.uint64(lattice.firsts[position]), np.uint64(lattice.firsts[position + 1]))


@inline
def _sweep(rows: Examples, row: int, lattice: Lattice, weights: Array, sums: Array) -> float:
    """Fill `sums`, and return the row's expected loss. A token's price counts as before it."""
    begin = rows.offsets[row]
    length = np.uint64(rows.offsets[row + 1] - begin)
    for i in range(length + np.uint64(1)):
        sums[i, _BEFORE] = sums[i, _LOSS_BEFORE] = 0.0
    sums[0, _BEFORE] = sums[length, _AFTER] = 1.0
    sums[length, _LOSS_AFTER] = 0.0
    for i in range(length):
        position = begin + np.int64(i)
        mass = sums[i, _BEFORE]
        loss = sums[i, _LOSS_BEFORE] = sums[i, _LOSS_BEFORE] + mass * _price(rows, row, position)
        for arc in _arcs(lattice, position):
            j, weight = i + lattice.lengths[arc], weights[lattice.tokens[arc]]
            sums[j, _BEFORE] += mass * weight
            sums[j, _LOSS_BEFORE] += loss * weight
    for back in range(length):
        i, mass, loss = length - back - np.uint64(1), 0.0, 0.0  # type: ignore[assignment]
        position = begin + np.int64(i)
        for arc in _arcs(lattice, position):
            j, weight = i + lattice.lengths[arc], weights[lattice.tokens[arc]]
            mass += weight * sums[j, _AFTER]
            loss += weight * sums[j, _LOSS_AFTER]
        sums[i, _AFTER], sums[i, _LOSS_AFTER] = mass, loss + mass * _price(rows, row, position)
    return float(sums[0, _LOSS_AFTER] / sums[0, _AFTER])


@inline
def _through(sums: Array, i: int, j: int, weight: float) -> tuple[float, float]:
    """Return the weight of the paths with a token from `i` to `j`, and that times their loss."""
    loss = sums[i, _LOSS_BEFORE] * sums[j, _AFTER] + sums[i, _BEFORE] * sums[j, _LOSS_AFTER]
    return sums[i, _BEFORE] * sums[j, _AFTER] * weight, loss * weight


@kernel
def pull(rows: Examples, lattice: Lattice, weights: Array, sums: Array, totals: Array) -> float:
    """Add up where more weight on each token would help and harm. Return the expected loss."""
    total = 0.0
    for row in range(len(rows.offsets) - 1):
        expected = _sweep(rows, row, lattice, weights, sums)
        total += expected
        begin, scale = rows.offsets[row], 1 / sums[0, _AFTER]
        for i in range(np.uint64(rows.offsets[row + 1] - begin)):
            if sums[i, _BEFORE] * sums[i, _AFTER] * scale < 1e-7:  # No likely path cuts here.
                continue
            for arc in _arcs(lattice, begin + np.int64(i)):
                token = lattice.tokens[arc]
                chance, loss = _through(sums, i, i + lattice.lengths[arc], weights[token] * scale)
                slope = chance * expected - loss
                totals[token, np.uint8(slope < 0)] += abs(slope)
                totals[token, USE] += chance * rows.prices[row]
    return total


@inline
def _appraise(
    rows: Examples, row: int, lattice: Lattice, weights: Array, sums: Array, totals: Array
) -> None:
    begin, scale = rows.offsets[row], 1 / sums[0, _AFTER]
    expected = sums[0, _LOSS_AFTER] / sums[0, _AFTER]
    length = np.uint64(rows.offsets[row + 1] - begin)
    for i in range(length):
        sums[i, _OTHERS] = sums[i, _LOSS_OTHERS] = 0.0
    for i in range(length):
        likeliest = NO_TOKEN
        for arc in _arcs(lattice, begin + np.int64(i)):
            token, j = lattice.tokens[arc], i + lattice.lengths[arc]
            chance, loss = _through(sums, i, j, weights[token] * scale)
            if chance > 0.6:
                likeliest = token
                continue
            totals[token, SAVED] += (chance * expected - loss) / (1 - chance)
            for covered in range(i, j):
                sums[covered, _OTHERS] += chance
                sums[covered, _LOSS_OTHERS] += loss
        # One minus a near certainty is all rounding, so the other arcs here are summed instead.
        if likeliest != NO_TOKEN and sums[i, _OTHERS] > 0:
            saved = sums[i, _LOSS_OTHERS] / sums[i, _OTHERS] - expected
            totals[likeliest, SAVED] += saved
            if saved > totals[likeliest, LARGEST] * rows.counts[row]:
                totals[likeliest, LARGEST] = saved / rows.counts[row]


@inline
def _nominate(rows: Examples, row: int, expected: float, sums: Array, ballots: Array) -> int:
    """Write a ballot for each stretch of the row that would save enough, and return how many."""
    begin, least, count = rows.offsets[row], 0.5 * rows.prices[row], np.uint64(0)
    length, one = np.uint64(rows.offsets[row + 1] - begin), np.uint64(1)
    starts = rows.starts[begin:]
    for j in range(length + one):
        sums[j, _REST] = sums[j, _LOSS_AFTER] / sums[j, _AFTER]
    for i in range(length):
        value, spare = np.uint64(0), expected - sums[i, _LOSS_BEFORE] / sums[i, _BEFORE]
        if spare < least:  # No loss is negative, so nothing that starts here saves enough.
            continue
        for j in range(i + one, length + one):
            if starts[j] - starts[i] > LONGEST_TOKEN:
                break
            byte = np.uint64(starts[j - one])
            value = (value + rows.text[byte] + one) * _MIXER
            while byte + one < np.uint64(starts[j]):
                byte += one
                value = (value + rows.text[byte] + one) * _MIXER
            ballot, gain = ballots[count], spare - sums[j, _REST]
            ballot["hash"], ballot["gain"], ballot["start"], ballot["end"] = value, gain, i, j
            count += np.uint64(gain >= least)  # A branch would be mispredicted.
    for number in range(count):
        ballot = ballots[number]
        i, j = ballot["start"], ballot["end"]
        ballot["start"], ballot["end"] = starts[i], starts[j]
        ballot["once"] = ballot["gain"] / rows.counts[row]
        # With this weight it would tie with all of the row's other paths.
        ballot["weight"] = sums[0, _AFTER] / sums[i, _BEFORE] / sums[j, _AFTER]
    return int(np.int64(count))


@kernel
def appraise(
    rows: Examples,
    row: int,
    lattice: Lattice,
    weights: Array,
    sums: Array,
    totals: Array,
    ballots: Array,
) -> tuple[int, int]:
    """Add up the loss that each token saves, and keep the most that one occurrence does. Write a
    ballot for each stretch that would save loss as one token.

    It goes from `row` until `ballots` might run out. Returns the next row, and the ballots written.
    """
    count = 0
    while row < len(rows.offsets) - 1 and count + MOST_BALLOTS <= len(ballots):
        expected = _sweep(rows, row, lattice, weights, sums)
        _appraise(rows, row, lattice, weights, sums, totals)
        if expected > 1.5 * rows.prices[row]:
            count += _nominate(rows, row, expected, sums, ballots[count:])
        row += 1
    return row, count

"""The portable learner's election of new entries, among the stretches of its rows."""

import numpy as np

from morphtok_core.native.jit import Array, Word, inline, kernel
from morphtok_core.native.memory import prefetch

# A ballot is the vote of one row.
VOTE = np.dtype(
    [
        ("hash", "u8"),
        ("gain", "f8"),  # The loss that the stretch would save.
        ("once", "f8"),  # That of one occurrence.
        ("weight", "f8"),  # To start from.
        ("start", "i4"),  # In the text.
        ("end", "i4"),
    ]
)
_AHEAD = 16  # Ballots between asking for a slot and needing it.


@inline
def _slot(votes: Array, value: Word) -> Word:
    return value >> np.uint64(40) & np.uint64(len(votes) - 1)


@kernel
def cast(ballots: Array, votes: Array) -> None:
    """Stretches that share a slot wear each other's gain down, so the best survive.

    The length of `votes` is a power of two.
    """
    for number in range(len(ballots)):
        if number + _AHEAD < len(ballots):
            prefetch(votes, _slot(votes, ballots[number + _AHEAD]["hash"]))
        ballot = ballots[number]
        vote = votes[_slot(votes, ballot["hash"])]
        vote["gain"] += ballot["gain"] if vote["hash"] == ballot["hash"] else -ballot["gain"]
        if vote["gain"] < 0:
            vote["hash"], vote["gain"], vote["once"] = ballot["hash"], -vote["gain"], ballot["once"]
            vote["weight"] = ballot["weight"]
            vote["start"], vote["end"] = ballot["start"], ballot["end"]


@kernel
def tally(votes: Array, slots: Array, worth: Array) -> int:
    """List the slots in use, each with its gain but for one occurrence. Return how many there are.

    Their stretches can still be read, but the next ballots find the table empty.
    """
    used = 0
    for slot in range(len(votes)):
        vote = votes[slot]
        slots[used], worth[used] = slot, vote["gain"] - vote["once"]
        used += vote["gain"] > 0
        vote["hash"], vote["gain"] = 0, 0.0
    return used

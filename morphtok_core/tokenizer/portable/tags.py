"""Chat tags in a batch of texts. Stock libraries cut a text at them first, and so do we."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import NDArray

from morphtok_core.tokenizer.encoding import Encoded
from morphtok_core.tokenizer.portable.kernels.encode import may_hold_tags

Text = NDArray[np.uint8]
Offsets = NDArray[np.int64]


def encode_around_tags(
    encode: Callable[[Text, Offsets, int], Encoded],
    tags: Mapping[str, int],
    text: Text,
    offsets: Offsets,
    eos_id: int,
) -> Encoded:
    """Encode as `encode` does, but with each tag as its ID. `eos_id` is -1 for none."""
    is_likely = tags and may_hold_tags(text[offsets[0] : offsets[-1]])
    starts, ends, tokens = _find(tags, text, offsets) if is_likely else np.empty((3, 0), np.int64)
    if not len(starts):
        return encode(text, offsets, eos_id)
    # Each tag is encoded as a text of its own, whose IDs then give way to the tag's.
    cuts = np.unique(np.concatenate([offsets, starts, ends]))
    ids, bounds = encode(text, cuts, -1)
    firsts, lasts, edges = (bounds[cuts.searchsorted(at)] for at in (starts, ends, offsets))
    ids[firsts] = tokens
    extra = lasts - firsts - 1
    spare = np.repeat(lasts - extra.cumsum(), extra) + np.arange(extra.sum())
    ids, edges = np.delete(ids, spare), edges - np.sort(spare).searchsorted(edges)
    if eos_id < 0:
        return ids, edges
    return np.insert(ids, edges[1:], eos_id), edges + np.arange(len(edges))


def _find(tags: Mapping[str, int], text: Text, offsets: Offsets) -> Offsets:
    """Return the starts, ends and IDs of the tags that lie within a text. No two can overlap."""
    openings = offsets[0] + np.flatnonzero(text[offsets[0] : offsets[-1]] == ord("<"))
    rooms = offsets[offsets.searchsorted(openings, "right")] - openings
    found = []
    for tag, token in tags.items():
        starts = openings[rooms >= len(tag)]
        for place, byte in enumerate(tag.encode()[1:], 1):
            starts = starts[text[starts + place] == byte]
        found.append([starts, starts + len(tag), np.full_like(starts, token)])
    return np.concatenate(found, axis=1)

"""Overlap the requests for small remote files, which would otherwise wait for each other."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

from morphtok_core import storage
from morphtok_core.corpus import changes, streams
from morphtok_core.corpus.splits import Split


def prefetch(splits: Iterable[Split]) -> Iterator[Split]:
    """Yield the splits in order, those of small remote files with their bytes already fetched.

    >>> for split in prefetch(splits_of_this_task):
    ...     batches = read_split(split, options, tally)
    """
    waiting: deque[Split | Future[Split]] = deque()
    with ThreadPoolExecutor(storage.PARALLEL_REQUESTS) as pool:
        for split in splits:
            is_worth_it = streams.is_small(split.file) and not storage.is_local(split.file.url)
            waiting.append(pool.submit(_fetched, split) if is_worth_it else split)
            if len(waiting) == storage.PARALLEL_REQUESTS:
                yield _awaited(waiting.popleft())
        yield from map(_awaited, waiting)


def _fetched(split: Split) -> Split:
    return replace(split, file=changes.fetched(split.file))


def _awaited(split: Split | Future[Split]) -> Split:
    return split.result() if isinstance(split, Future) else split

"""The languages of a corpus, and whether those chosen for it fit each source."""

import contextlib
import logging
from collections.abc import Collection, Mapping

from morphtok_core.errors import MorphtokError
from morphtok_core.languages.detection import (
    EXCERPTS,
    choosable,
    is_recognised,
    main_languages,
    measure_shares,
    name_language,
)
from morphtok_core.languages.indexes import fits_one_index
from morphtok_jobs.preview.sampling import Effort, SourceSample, sample_excerpts
from morphtok_jobs.tasks.corpus import Corpus

_THOROUGH = Effort(excerpts=EXCERPTS, splits=256, read_bytes=256 << 20)
_GLANCE = Effort(excerpts=400, splits=16, read_bytes=16 << 20)  # Every `morph` job pays for it.
_MISFIT = 1 / 3  # of a source, in languages that were not chosen
_NAMED = 3  # languages, in a warning
_log = logging.getLogger(__name__)


def find_languages(corpus: Corpus) -> dict[str, float]:
    """Return the main languages' shares of the text that a vocabulary would be learnt from."""
    excerpts, weights = list[str](), list[float]()
    for source, sample in enumerate(sample_excerpts(corpus, _THOROUGH)):
        texts, sizes = _weighed(sample)
        if texts and corpus.reading.share:
            scale = corpus.reading.share[source] / sum(sizes)
            sizes = [size * scale for size in sizes]
        excerpts += texts
        weights += sizes
    if not excerpts:
        _log.warning("the sample holds no document, so it shows no language. Give --language.")
    return main_languages(measure_shares(excerpts, weights))


def warn_of_misfits(
    corpus: Corpus, chosen: Collection[str], found: Collection[str] | None, portable: bool
) -> None:
    """Name the sources that are in other languages. `found` are those that `auto` reported."""
    if not all(map(is_recognised, chosen)):  # Asturian would be taken for Spanish.
        return
    settled = {*chosen, *(code for code in found or () if not choosable([code]))}
    with contextlib.suppress(MorphtokError):  # The job says best what is wrong with a file.
        for name, sample in zip(corpus.source_names, sample_excerpts(corpus, _GLANCE), strict=True):
            shares = main_languages(measure_shares(*_weighed(sample)))
            others = {code: share for code, share in shares.items() if code not in settled}
            if sum(others.values()) >= _MISFIT:
                said = _describe_misfit(name, chosen, others, found is not None)
                codes = choosable(others)
                if codes and not (portable or fits_one_index([*chosen, *codes])):
                    said += " Only --portable can hold that mix."
                _log.warning("%s", said)


def _weighed(sample: SourceSample) -> tuple[list[str], list[float]]:
    """Return the excerpts, and the bytes of the source that each stands for."""
    heads = [head for head in sample.heads if head.scale]
    sizes = [head.scale * head.kept_bytes / len(head.texts) for head in heads for _ in head.texts]
    return [text for head in heads for text in head.texts.to_pylist()], sizes


def _describe_misfit(
    source: str, chosen: Collection[str], others: Mapping[str, float], by_auto: bool
) -> str:
    likely = [f"{share:.0%} {name_language(code)}" for code, share in others.items()]
    if len(likely) > _NAMED + 1:
        likely[_NAMED:] = [f"{len(likely) - _NAMED} more languages"]
    cuts = f"cut as {', '.join(map(name_language, chosen))}" if chosen else "not cut"
    if codes := choosable(others):
        # A value replaces the languages, and other sources may need the present ones.
        both = f", or {','.join([*chosen, *codes])} to keep the others too" * bool(chosen)
        fix = f"Give --language {','.join(codes)}{both}{'' if by_auto else ', or auto'}."
    else:
        fix = "No built-in cuts are known to suit it: consider --kind word, or --lexicon."
    return f"{source} looks like {', '.join(likely)}, but its words are {cuts}. {fix}"

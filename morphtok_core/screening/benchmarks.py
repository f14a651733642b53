"""The evaluation texts of `--decontaminate`: questions, or the documents of any input format."""

import contextlib
import logging
import re
import string
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_128

from morphtok_core import storage
from morphtok_core.corpus import InputFile, ReadOptions, Tally, plan_corpus, read_split
from morphtok_core.corpus.faults import NotDataError, NoTextError
from morphtok_core.corpus.fields import field_names, find_field
from morphtok_core.corpus.formats.probe import probe_file
from morphtok_core.corpus.sources import list_source
from morphtok_core.errors import MorphtokError
from morphtok_core.lm.questions import read_questions
from morphtok_core.native.jit import Array
from morphtok_core.screening.quotations import RUN, Quotations, index_quotations
from morphtok_core.screening.words import hash_words
from morphtok_core.textio.files import find_encoding

MOST_BYTES = 16 << 20  # of text, which keeps the driver within 1 GB
_QUESTION_FIELDS = ("question.stem", "question", "problem", "prompt")
# What the corpus reader's messages say of flags that apply only to --input.
_FOR_INPUT = re.compile(r"^--input |(?<=\.) [^.]*--(encoding|skip-damaged|text-field)[^.]*\.")
_log = logging.getLogger(__name__)


class Benchmarks(NamedTuple):
    quotations: Quotations
    places: Array  # each text's file, among `files`, and its record there
    files: list[str]
    too_short: int  # texts that cannot be looked for

    @property
    def digest(self) -> str:
        """It stands for which documents are left out."""
        return xxh3_128(self.quotations.keys.data).hexdigest()


def read_benchmarks(sources: Sequence[str]) -> Benchmarks:
    texts: dict[bytes, dict[str, None]] = {}  # by their words, so that a repeat counts once
    places, files, size = [], list[str](), 0
    for source in sources:
        try:
            for file, record, forms in _read_source(source):
                if (size := size + len("".join(forms).encode())) > MOST_BYTES:
                    raise MorphtokError(
                        f"{file}: the evaluation texts pass the limit of {MOST_BYTES >> 20} MiB. "
                        "Give only the splits on which you evaluate."
                    )
                files += [file] * (file not in files[-1:])
                if not (own := texts.setdefault(hash_words(forms[:1]).hashes.tobytes(), {})):
                    places.append((len(files) - 1, record))
                own.update(dict.fromkeys(forms))
        except MorphtokError as error:
            raise MorphtokError(f"--decontaminate {_FOR_INPUT.sub('', str(error))}") from error
    listed = [list(own) for own in texts.values()]
    words = hash_words([own[0] for own in listed])
    sizes = zip((words.ends - words.starts).tolist(), listed, strict=True)
    short = sum(max(count, len(own[0].split())) < RUN for count, own in sizes)
    quotations = index_quotations(listed)
    if not len(quotations.keys):
        raise MorphtokError(
            f"--decontaminate {storage.redact(sources[0])}: no text has {RUN} words, so none could "
            "be told from an ordinary phrase. Check that this is the evaluation file."
        )
    return Benchmarks(quotations, np.array(places), files, short)


def _read_source(source: str) -> Iterator[tuple[str, int, list[str]]]:
    """Yield each text's file, its record, and the forms in which it may be quoted."""
    is_empty = True
    for file in list_source(0, source, None, for_training=False)[0]:
        try:
            for record, forms in _read_file(file, source):
                is_empty = False
                yield file.name, record, forms
        except NotDataError as reason:
            _log.warning("--decontaminate passes over %s: %s.", file.name, reason)
    if is_empty:
        raise MorphtokError(f"{storage.redact(source)}: holds no questions and no texts.")


def _read_file(file: InputFile, source: str) -> Iterator[tuple[int, list[str]]]:
    is_western = (
        find_encoding(storage.read_bytes(file.url, 0, min(file.size, MOST_BYTES))) == "cp1252"
    )
    options, tally = ReadOptions(encoding="cp1252" if is_western else None), Tally()
    options = replace(options, text_field=_question_field(file, options, source))
    may_fit = file.size < 8 * MOST_BYTES  # A larger one is not read whole only to be refused.
    endings = _endings(file.url) if options.text_field and may_fit else {}
    for split in plan_corpus([file.url], options, split_bytes=1 << 62).splits:
        for batch in read_split(split, options, tally):
            for record, text in zip(batch.records.tolist(), batch.texts.to_pylist(), strict=True):
                yield record, [text, *(f"{text} {ending}" for ending in endings.pop(text, ()))]
    if bad := tally.first_bad:  # Its question would stay in the corpus.
        raise MorphtokError(f"{bad}. Repair or remove that record.")


def _question_field(file: InputFile, options: ReadOptions, source: str) -> str | None:
    """Return None if the file has its text where a corpus would."""
    try:
        probe_file(file, options, source)
    except NoTextError as error:
        if name := next((n for n in _QUESTION_FIELDS if find_field(error.fields, n)), None):
            return name
        raise MorphtokError(
            f"{file.name}: has no field named text, question, problem or prompt. Found: "
            f"{field_names(error.fields)}. Rename the one that holds the evaluation texts."
        ) from error
    return None


def _endings(url: str) -> dict[str, list[str]]:
    """Return what follows each question where it is quoted: its answer, or its choices.

    They are cut short, since an answer without its question is only a fact. A long question is
    found without them.
    """
    endings: dict[str, list[str]] = {}
    with contextlib.suppress(MorphtokError):  # Other files of questions have no choices.
        for question in read_questions(url):
            answer, choices = question.choices[question.answer], question.choices
            forms = [answer, f"Answer: {answer}", " ".join(choices)]
            for labels in (string.ascii_uppercase, range(1, len(choices) + 1)):
                forms.append(
                    " ".join(f"{n} {text}" for n, text in zip(labels, choices, strict=False))
                )
            for ending in forms if len(question.stem.split()) < 2 * RUN else ():
                endings.setdefault(question.stem, []).append(" ".join(ending.split()[: RUN - 1]))
    return endings

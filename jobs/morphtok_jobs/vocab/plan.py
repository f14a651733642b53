"""The vocabulary settings with the files that they name read, so that mistakes show at once."""

import functools
import logging
from dataclasses import dataclass, replace
from typing import Self

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.languages import NO_LANGUAGE
from morphtok_core.languages.detection import choosable
from morphtok_core.languages.indexes import choose_index, fits_one_index, parse_languages
from morphtok_core.morphology.index import Index
from morphtok_core.shards.checksums import checksum_file
from morphtok_core.tokenizer.chat import read_template
from morphtok_core.tokenizer.spec import VocabularySpec, VocabularyType, check_spec
from morphtok_core.tokenizer.tokenizer import Tokenizer
from morphtok_core.tokenizer.wordlist import read_word_list
from morphtok_jobs.count.job import CountSettings, counts_fingerprint
from morphtok_jobs.keys import VocabularySettings
from morphtok_jobs.tasks.corpus import Corpus
from morphtok_jobs.tasks.identity import digest
from morphtok_jobs.vocab.coverage import CURVE_SIZES
from morphtok_jobs.vocab.rehearsal import rehearse_in_background

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class VocabularyPlan:
    settings: VocabularySettings
    spec: VocabularySpec
    index: Index | None
    found: dict[str, float] | None = None  # the languages' shares, if `auto` chose among them

    @classmethod
    def of(cls, settings: VocabularySettings, found: dict[str, float] | None = None) -> Self:
        spec = _spec(settings)
        language = settings.language if "language" in settings.model_fields_set else None
        if found is not None and language == NO_LANGUAGE and not settings.lexicon:
            _log.info("No language was chosen, so the vocabulary is learnt without morphemes.")
            uncut = VocabularyType.of("word", settings.compact, settings.portable)
            return cls(settings, replace(spec, type=uncut), None, found)
        if settings.kind == "morph":
            _check_mix(settings, spec, found)
            meanwhile = functools.partial(rehearse_in_background, spec)
            index = choose_index(
                language, settings.lexicon, settings.index, meanwhile, portable=settings.portable
            )
            if index.members and not settings.portable:
                raise MorphtokError(
                    f"{storage.redact(settings.index or '')}: holds a mix of languages that only "
                    "--portable can use. Give that, or an index of one language."
                )
            return cls(settings, spec, index, found)
        if language or settings.lexicon:
            _log.warning("--language and --lexicon do not shape a %s vocabulary.", settings.kind)
        return cls(settings, spec, None)

    @property
    def counting(self) -> CountSettings:
        return CountSettings(self.index, verbatim=self.spec.type.counts_verbatim)

    def fingerprint(self, corpus: Corpus) -> str:
        """Changes with anything that could change the tokenizer."""
        counts = counts_fingerprint(corpus, self.counting)
        template = filter(None, [self.spec.chat_template])
        return digest(counts, self.settings.stored(), self.spec.seed_words, *template)

    def following(self, latest: Tokenizer | None) -> Self:
        """Unless it is told otherwise, a store's next version treats numbers as its latest does."""
        if latest and self.spec.splits_digits and not self.spec.numbers:
            was_portable = latest.encoding.type.startswith("portable")
            if was_portable and latest.encoding.has_numbers:
                return replace(self, spec=replace(self.spec, numbers="learnt"))
        return self


def digest_files(settings: VocabularySettings) -> str:
    """Return a digest of the user's own files, for the manifest.

    The built-in index is left out, so a finished output stays finished when a release improves it.
    """
    spec = _spec(settings)
    index = choose_index(None, (), settings.index).hash if settings.index else ""
    others = [*map(checksum_file, settings.lexicon), *filter(None, [spec.chat_template])]
    return digest(spec.seed_words, index, *others) if spec.seed_words or index or others else ""


def _check_mix(
    settings: VocabularySettings, spec: VocabularySpec, found: dict[str, float] | None
) -> None:
    if settings.portable or settings.index:
        return
    if not fits_one_index(codes := parse_languages(settings.language)):
        commonest = (choosable(found or ()) or codes)[0]
        raise MorphtokError(
            f"A {spec.type.form} vocabulary cannot hold the languages {settings.language} "
            f"together. Give --portable{' in place of --compact' * settings.compact}, which holds "
            f"any mix, or name one language, as in --language {commonest}."
        )


def _spec(settings: VocabularySettings) -> VocabularySpec:
    if settings.kind == "bpe" and settings.target_coverage:
        raise MorphtokError("--target-coverage needs --kind morph or word. Give --vocab-size.")
    try:
        seed_words = read_word_list(settings.seed_words) if settings.seed_words else ()
    except storage.NotFoundError as error:
        raise MorphtokError(f"{error}. Save the seed list there, or give --seed-words.") from error
    size = CURVE_SIZES[-1] if settings.target_coverage else settings.vocab_size
    spec = VocabularySpec(
        type=VocabularyType.of(settings.kind, settings.compact, settings.portable),
        size=None if size == "all" else size,
        dictionary_share=settings.dictionary_share,
        word_share=settings.word_share,
        seed_words=seed_words,
        special_tokens=settings.special_tokens,
        bpe_model=settings.bpe_model,
        numbers=settings.numbers,
        chat_template=read_template(settings.chat_template) if settings.chat_template else "",
    )
    check_spec(spec)
    return spec

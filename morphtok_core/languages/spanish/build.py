"""The Spanish index (§3.3.4): every analysis of every form, and the choice of one."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from morphtok_core.languages import Language
from morphtok_core.languages.spanish import DATA
from morphtok_core.languages.spanish.affixes import Affixes, join_theme_vowels
from morphtok_core.languages.spanish.attested import Attested, unaccented_names
from morphtok_core.languages.spanish.conjugation import Conjugator, Slot
from morphtok_core.languages.spanish.derivation import Deriver
from morphtok_core.languages.spanish.inflection import Inflector
from morphtok_core.languages.spanish.informal import find_respellings
from morphtok_core.languages.spanish.lexicon import (
    NOTICE,
    Lemma,
    apply_tables,
    infer_lemmas,
    read_simplemma,
)
from morphtok_core.languages.spanish.priority import Priority, Rank, VerbModel
from morphtok_core.languages.spanish.usage import NO_USAGE, Usage, read_usage
from morphtok_core.languages.spanish.user_lexicon import apply_user_lexicon
from morphtok_core.morphology import marks
from morphtok_core.morphology.dictionary import Dictionary
from morphtok_core.morphology.index import MAX_WORD
from morphtok_core.morphology.options import DEFAULT_OPTIONS, IndexOptions
from morphtok_core.morphology.readings import Reading, morphemes_in, rank_morphemes
from morphtok_core.morphology.runtime import WordClass, read_rules

_INVARIABLE_CLASSES = {
    "adverb": WordClass.WORD | WordClass.ADVERB,
    "name": WordClass.NAME,
    "foreign": WordClass.NAME,
}
_INFORMAL_CLASSES = int(WordClass.WORD | WordClass.HOST)  # It takes clitics, but no affixes.
_COMMON_VERB = 10  # Its infinitive's occurrences in a million words.
_Place = tuple[str, int]  # A form's name in its paradigm (`plural`, `present.1s`) and its classes.


class Generator:
    def __init__(
        self,
        lemmas: Iterable[Lemma],
        lemma_of: Mapping[str, str],
        options: IndexOptions,
        folder: Path = DATA,
        usage: Usage = NO_USAGE,
    ) -> None:
        """`lemma_of` is the word list that the lemmas come from, with every form."""
        self._options = options
        attested = Attested(lemma_of, usage)
        self._respellings = list(find_respellings(attested.spanish, lemma_of, usage, folder))
        informal = {respelling.informal for respelling in self._respellings}
        self._lemmas = apply_tables([*lemmas, *attested.lemmas(folder, informal)], folder)
        self._lemmas += unaccented_names(self._lemmas)
        for url in options.lexicons:
            self._lemmas = apply_user_lexicon(self._lemmas, url)
        self._affixes = Affixes(folder)
        self._deriver = Deriver(self._affixes, self._lemmas, usage, folder)
        self._inflector = Inflector(folder, lemma_of)
        self._conjugator = Conjugator(folder)
        slots = self._conjugator.slots
        self._verb_places = [(slot.name, _verb_classes(slot)) for slot in slots]
        verbs = VerbModel(slots, self._common_paradigms(usage), usage)
        self._priority = Priority(folder, slots, usage, verbs, as_paper=options.priority == "paper")
        respell = join_theme_vowels if options.theme_vowel == "suffix" else str
        self._rules = read_rules(folder, respell)

    def generate(self) -> Dictionary:
        ranked: dict[Rank, list[Reading]] = defaultdict(list)
        holders: Counter[str] = Counter()
        # Few verbs are in -er or -ir, and they are the common ones: `creo` is from `creer`.
        for lemma in sorted(self._lemmas, key=lambda lemma: lemma.word.endswith("ar")):
            forms, places = self._paradigm(lemma)
            text = " ".join(forms)
            if self._options.theme_vowel == "suffix":
                text = join_theme_vowels(text)
            if lemma.source != "usage":  # Vocabularies take these only if their corpus has them.
                holders.update(morphemes_in(text))
            words = marks.spell(text).split()
            ranks = self._priority.ranks(lemma, words)
            for word, analysis, place, rank in zip(words, text.split(), places, ranks, strict=True):
                if len(word) <= MAX_WORD:
                    ranked[rank].append(Reading(word, analysis, lemma.category, lemma.word, *place))
        readings = [reading for rank in sorted(ranked) for reading in ranked[rank]]
        readings += self._informal(readings)
        morphemes = rank_morphemes(self._affixes.morphemes(), self._rules, holders)
        return Dictionary.from_readings(readings, self._rules, morphemes, NOTICE)

    def _common_paradigms(self, usage: Usage) -> Iterator[list[str]]:
        for lemma in self._lemmas:
            if lemma.category == "verb" and usage.of(lemma.word) >= _COMMON_VERB:
                yield marks.spell(" ".join(self._conjugator.conjugate(lemma.word))).split()

    def _informal(self, readings: list[Reading]) -> list[Reading]:
        wanted = {respelling.standard for respelling in self._respellings}
        likeliest = {each.word: each for each in reversed(readings) if each.word in wanted}
        return [
            standard._replace(
                word=each.informal,
                analysis=each.carry(standard.analysis),
                classes=standard.classes & _INFORMAL_CLASSES,
            )
            for each in self._respellings
            if (standard := likeliest.get(each.standard)) and len(each.informal) <= MAX_WORD
        ]

    def _paradigm(self, lemma: Lemma) -> tuple[list[str], list[_Place]]:
        """Every form of a lemma with its marks, the lemma itself first."""
        analysis = self._deriver.analyse(lemma)
        if lemma.category == "verb":
            forms, places = self._conjugator.conjugate(analysis), self._verb_places
        elif lemma.nominal:
            singulars, plurals = self._inflector.inflect(lemma, self._oversegment(lemma, analysis))
            kind = WordClass.NOUN if lemma.category.endswith("noun") else WordClass.ADJECTIVE
            forms = singulars + plurals
            places = [("singular", int(WordClass.WORD | kind | WordClass.MASCULINE))]
            places += [("singular", int(WordClass.WORD | kind))] * (len(singulars) - 1)
            places += [("plural", int(WordClass.WORD | WordClass.PLURAL))] * len(plurals)
        else:
            forms = [analysis]
            places = [("", int(_INVARIABLE_CLASSES.get(lemma.category, WordClass.WORD)))]
        if lemma.source == "user" and lemma.analysis:
            forms[0] = lemma.analysis
        return forms, places

    def _oversegment(self, lemma: Lemma, analysis: str) -> str:
        """Cut the final vowel of a root that other words share."""
        if not self._options.oversegment or lemma.gendered or lemma.word[-1] not in "aoe":
            return analysis
        ends_in_root = marks.types(analysis)[-1] == "root" and len(marks.split(analysis)[-1]) > 2
        if ends_in_root and lemma.word[:-1] in self._deriver.shared_stems:
            return f"{analysis[:-1]}.{analysis[-1]}"
        return analysis


def _verb_classes(slot: Slot) -> int:
    classes = 0 if "rare" in slot.traits else WordClass.WORD | WordClass.VERB
    classes |= WordClass.HOST if "host" in slot.traits else 0
    return int(classes | (WordClass.LITERARY_HOST if "literary-host" in slot.traits else 0))


def build(options: IndexOptions) -> Dictionary:
    for url in options.lexicons:
        apply_user_lexicon([], url)  # A mistake in it should not wait for the word list.
    lemma_of = read_simplemma()
    lemmas = infer_lemmas(lemma_of, DATA)
    return Generator(lemmas, lemma_of, options, usage=read_usage()).generate()


def build_dictionary(
    lemmas: Iterable[Lemma], lemma_of: Mapping[str, str], options: IndexOptions = DEFAULT_OPTIONS
) -> Dictionary:
    """Build from these lemmas and the tables alone. `lemma_of` has irregular plurals."""
    return Generator(lemmas, lemma_of, options).generate()


LANGUAGE = Language(
    name="Spanish",
    build=build,
    word_lists=("simplemma", "spacy-lookups-data"),
    options=("priority", "theme_vowel", "oversegment"),
)

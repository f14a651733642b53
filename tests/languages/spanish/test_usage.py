"""What frequencies add to the lexicon, on counts small enough to check on paper."""

from morphtok_core.languages.spanish.build import Generator
from morphtok_core.languages.spanish.lexicon import Lemma
from morphtok_core.languages.spanish.usage import Usage
from morphtok_core.morphology.options import IndexOptions
from morphtok_core.morphology.segmenter import segment


def answers(words, lemmas=(), *, lower, capitalised=None, english=(), forms=""):
    """Each word's cuts if the index holds it, and otherwise a question mark."""
    lemma_of = {word: word for word in (*(lemma.word for lemma in lemmas), *forms.split())}
    usage = Usage(lower, capitalised or {}, english)
    index = Generator(lemmas, lemma_of, IndexOptions(), usage=usage).generate().index
    found = (segment(index, word) for word in words.split())
    return " ".join("-".join(each.pieces) if each.source == "index" else "?" for each in found)


def test_a_new_word_must_be_seen_with_its_plural():
    lower = dict.fromkeys(["zumbo", "zumbos", "zampo", "zurbo", "zurbos", "zurba"], 0.5)
    assert answers("zumbos zampo zurbas", lower=lower) == "zumbo-s ? zurb-a-s"


def test_a_slip_or_a_verb_with_a_clitic_is_no_new_word():
    lemmas = [Lemma("zumbar", "verb"), Lemma("zambomba", "noun")]
    lower = dict.fromkeys(["zumbarlo", "zumbarlos", "zabomba", "zabombas"], 0.5) | {"zambomba": 9}
    assert answers("zumbarlo zabomba", lemmas, lower=lower) == "? ?"


def test_a_rare_name_is_held_only_if_a_rule_might_cut_it():
    capitalised = {"zumbel": 5, "zampel": 0.05, "zampano": 0.05, "zurbán": 5}
    found = answers("zumbel zampel zampano zurban", lower={}, capitalised=capitalised)
    assert found == "zumbel ? zampano zurban"


def test_an_english_word_is_whole_though_it_has_a_plural():
    lower = {"zombie": 5, "zombies": 5}
    assert answers("zombies", lower=lower, english=set(lower)) == "zombies"


def test_an_informal_spelling_takes_the_cuts_of_a_much_commoner_word():
    lemmas = [Lemma("quemar", "verb")]
    lower = {"quemaba": 9, "kemaba": 1, "quemava": 1, "quemamos": 2, "kemamos": 1}
    found = answers("kemaba quemava kemamos", lemmas, lower=lower, forms="quemaba quemamos")
    assert found == "kem-a-ba quem-a-va ?"


def test_a_homograph_is_a_verb_if_the_verbs_other_forms_account_for_it():
    lemmas = [Lemma(verb, "verb") for verb in ("cantar", "zumbar", "zampar")]
    lemmas += [Lemma("zumba", "noun"), Lemma("zampa", "noun")]
    lower = {"cantar": 20, "canta": 40, "zumbar": 1, "zumba": 2, "zampar": 1, "zampa": 8}
    assert answers("zumba zampa", lemmas, lower=lower) == "zumb-a zampa"


def test_a_doubtful_suffix_is_cut_only_from_a_rare_word_with_a_common_base():
    lemmas = [Lemma(word, "noun") for word in ("zumba", "zumbijo", "zumbarro", "zampa", "zampijo")]
    lower = {"zumba": 5, "zumbarro": 5}
    assert answers("zumbijo zumbarro zampijo", lemmas, lower=lower) == "zumb-ij-o zumbarro zampijo"

"""Excerpts of a stream of texts, and the languages that they show."""

import random
from collections import Counter

import pytest

from morphtok_core.languages.catalogue import catalogue
from morphtok_core.languages.detection import (
    Excerpts,
    choosable,
    describe_shares,
    is_recognised,
    main_languages,
    measure_shares,
)
from morphtok_core.sample import documents
from morphtok_core.tokenizer.strings import flatten

SPANISH, ENGLISH = documents("es"), documents("en")
MILLS = {
    "pt": "O moinho fica perto do rio, e a água que o move vem da serra. Não se sabe quem o fez.",
    "de": "Die Mühle steht am Fluss, und das Wasser kommt aus den Bergen. Niemand kennt ihr Alter.",
    "fi": "Mylly on joen rannalla, ja vesi tulee vuorilta. Kukaan ei tiedä, kuka sen rakensi.",
    "uk": "Млин стоїть біля річки, а вода тече з гір. Ніхто не знає, хто його збудував.",
    "hbs": "Mlin se nalazi pokraj rijeke, a voda dolazi s planine. Nitko ne zna tko ga je gradio.",
    "ar": "تقع الطاحونة بالقرب من النهر، ويأتي الماء من الجبال. لا أحد يعرف من بناها.",
    "ja": "水車小屋は川のそばにあり、水は山から流れてきます。誰が建てたのかは分かりません。",
}


def excerpts_of(*batches, **options):
    excerpts = Excerpts(**options)
    for batch in batches:
        excerpts.add(*flatten(batch))
    return excerpts.texts


def found_in(texts):
    return main_languages(measure_shares(excerpts_of(texts, most=400)))


def test_excerpts_come_evenly_from_all_the_bytes_of_a_sorted_stream():
    batches = ["a" * 100_000] * 6, ["", "b" * 10] * 30_000, ["c" * 1000] * 100
    texts = excerpts_of(*batches, most=400)
    assert 200 <= len(texts) < 400
    assert all(len(set(text)) == 1 and len(text) <= 500 for text in texts)
    shares = {letter: n / len(texts) for letter, n in Counter(text[0] for text in texts).items()}
    assert shares == pytest.approx({"a": 0.6, "b": 0.3, "c": 0.1}, abs=0.01)


def test_excerpts_depend_on_the_seed_and_not_on_the_batches():
    whole = excerpts_of(SPANISH, most=20)
    assert excerpts_of([], *([text] for text in SPANISH), most=20) == whole
    assert excerpts_of(SPANISH, most=20, seed="other") != whole


def test_an_excerpt_has_whole_characters():
    assert set("".join(excerpts_of(["水" * 5000]))) == {"水"}


@pytest.mark.parametrize("code", MILLS)
def test_a_language_is_found_under_our_code(code):
    assert list(found_in([MILLS[code]])) == [code]


def test_a_mix_is_found_with_its_shares_of_the_bytes():
    spanish, english = (len("".join(texts).encode()) for texts in (SPANISH * 3, ENGLISH))
    share = spanish / (spanish + english)
    found = found_in(ENGLISH + SPANISH * 3)
    assert list(found) == ["es", "en"]
    assert found == pytest.approx({"es": share, "en": 1 - share}, abs=0.03)


def test_an_excerpt_counts_for_its_weight():
    found = main_languages(measure_shares([MILLS["de"], MILLS["fi"]], [1, 3]))
    assert found == pytest.approx({"fi": 0.75, "de": 0.25}, abs=0.01)


def test_stray_pages_are_not_a_language_but_a_small_equal_part_is():
    assert list(found_in(SPANISH * 50 + ENGLISH)) == ["es"]
    assert len(main_languages(dict.fromkeys(list(catalogue())[:50], 0.02))) == 50


def test_what_is_not_language_has_none():
    chance = random.Random(0)
    numbers = [" ".join(str(chance.random()) for _ in range(40)) for _ in range(20)]
    assert [found_in(texts) for texts in ([], [""], ["1 + 1"], numbers)] == [{}] * 4


def test_a_language_without_good_cuts_is_reported_and_not_chosen():
    found = {"de": 0.5, "ar": 0.3, "ja": 0.2}
    assert choosable(found) == ["de"]
    assert describe_shares(found) == (
        "German (de) 50%, Arabic (ar) 30% (not chosen: its cuts may not help), "
        "ja 20% (not chosen: no built-in cuts)"
    )
    assert describe_shares({}) == "none"


def test_the_library_knows_all_but_three_built_in_languages():
    assert [code for code in catalogue() if not is_recognised(code)] == ["ast", "enm", "gv"]

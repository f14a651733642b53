import pytest

from morphtok_core.languages.spanish import DATA
from morphtok_core.languages.spanish.conjugation import Conjugator
from morphtok_core.morphology import marks
from morphtok_core.morphology.tables import read_table

CONJUGATOR = Conjugator()
SPELLING = read_table(DATA / "verb_spelling.tsv", "conjugations", "pattern", "new", "example")


def tense(verb, name):
    forms = zip(CONJUGATOR.slots, CONJUGATOR.conjugate(verb), strict=True)
    return " ".join(form for slot, form in forms if slot.name.split(".")[0] == name)


@pytest.mark.parametrize(
    ("verb", "name", "forms"),
    [
        ("cantar", "present", "canto cantas canta cantamos cantáis cantan"),
        ("temer", "preterite", "temí temiste temió temimos temisteis temieron"),
        ("partir", "conditional", "partiría partirías partiría partiríamos partiríais partirían"),
        ("empezar", "subjunctive", "empiece empieces empiece empecemos empecéis empiecen"),
        ("dormir", "subjunctive", "duerma duermas duerma durmamos durmáis duerman"),
        ("poder", "subjunctive", "pueda puedas pueda podamos podáis puedan"),
        ("cocer", "subjunctive", "cueza cuezas cueza cozamos cozáis cuezan"),
        ("elegir", "present", "elijo eliges elige elegimos elegís eligen"),
        ("enviar", "present", "envío envías envía enviamos enviáis envían"),
        ("cambiar", "present", "cambio cambias cambia cambiamos cambiáis cambian"),
        ("mantener", "present", "mantengo mantienes mantiene mantenemos mantenéis mantienen"),
        ("oír", "present", "oigo oyes oye oímos oís oyen"),
        ("sonreír", "preterite", "sonreí sonreíste sonrió sonreímos sonreísteis sonrieron"),
        ("deshacer", "preterite", "deshice deshiciste deshizo deshicimos deshicisteis deshicieron"),
        ("traducir", "preterite", "traduje tradujiste tradujo tradujimos tradujisteis tradujeron"),
        ("ir", "imperfect", "iba ibas iba íbamos ibais iban"),
        ("ser", "past-subjunctive-ra", "fuera fueras fuera fuéramos fuerais fueran"),
        ("caber", "future", "cabré cabrás cabrá cabremos cabréis cabrán"),
        ("devolver", "participle", "devuelto devuelta devueltos devueltas"),
        ("bendecir", "participle", "bendecido bendecida bendecidos bendecidas"),
        ("poner", "imperative", "pon poned"),
        ("suponer", "imperative", "supón suponed"),
        ("pensar", "voseo", "pensás pensá pensés"),
        ("venir", "voseo", "venís vení vengás"),
    ],
)
def test_a_tense_is_spelt_as_in_a_grammar(verb, name, forms):
    assert marks.spell(tense(verb, name)) == forms


@pytest.mark.parametrize("example", [row.text("example") for row in SPELLING])
def test_each_spelling_rule_makes_its_example(example):
    verb, form = example.split()
    assert form in map(marks.spell, CONJUGATOR.conjugate(verb))


@pytest.mark.parametrize(
    ("verb", "form"),
    [
        ("lavar", "lav:á.ba.mos"),
        ("re+tener", "re+ten~d.ré"),
        ("des+hacer", "des+hiz.o"),
        ("organ-izar", "organ-ic.é"),
        ("golp-ear", "golp-ea.ba"),
        ("golp-ear", "golp-e.ad.o"),
    ],
)
def test_forms_keep_the_cuts_of_the_infinitive(verb, form):
    assert form in CONJUGATOR.conjugate(verb)

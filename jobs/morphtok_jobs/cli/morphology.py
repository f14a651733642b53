"""`languages`, `segment`, `index` and `evaluate`: morphology on its own, without Spark."""

import json
import sys
from collections.abc import Iterator
from string import whitespace
from typing import TYPE_CHECKING, Literal

import click

from morphtok_core.errors import MorphtokError

if TYPE_CHECKING:
    from morphtok_core.morphology.index import Index

_index_option = click.option(
    "--index", "index_url", metavar="DIR", help="An index from `morphtok index`, not the default."
)
_language_option = click.option(
    "--language",
    metavar="CODES",
    help="Whose morphemes: codes from `morphtok languages`, as in de or es,en, or none. [es]",
)
_lexicon_option = click.option(
    "--lexicon",
    multiple=True,
    metavar="TSV",
    help="Your own rows of word, category and segmentation. Repeatable.",
)
_portable_option = click.option(
    "--portable",
    is_flag=True,
    help="With --language none, let the rows teach other words, as for a portable vocabulary.",
)


@click.command()
def languages() -> None:
    """List the codes that --language takes, and what is known of each language's cuts.

    \b
    Example:
      morphtok languages
    """
    from morphtok_core.languages import FOLDERS
    from morphtok_core.languages.catalogue import MEASURES, catalogue
    from morphtok_core.languages.detection import is_recognised
    from morphtok_core.textio.layout import format_table

    def automatic(code: str) -> str:
        if not catalogue()[code].automatic:
            return "no: cuts may not help"
        return "yes" if is_recognised(code) else "no: not detected"

    rows = [
        {
            "code": code,
            "language": listing.name,
            "cuts": "grammar" if code in FOLDERS else "induced",
            "chosen by auto": automatic(code),
            "measured": ", ".join(MEASURES[name] for name in listing.measured) or "not measured",
        }
        for code, listing in catalogue().items()
    ]
    click.echo(format_table(rows))
    click.echo(
        "\nInduced cuts are learnt from lists of word forms, and are rougher than a grammar's. "
        "Rows of --lexicon improve them."
    )


@click.command()
@click.argument("words", nargs=-1)
@click.option("--explain", is_flag=True, help="Add the pieces' types, the lemma and the source.")
@_language_option
@_lexicon_option
@_portable_option
@_index_option
@click.option("--tokenizer", metavar="DIR", help="Use the index that this tokenizer carries.")
def segment(
    words: tuple[str, ...],
    explain: bool,
    language: str | None,
    lexicon: tuple[str, ...],
    portable: bool,
    index_url: str | None,
    tokenizer: str | None,
) -> None:
    """Cut WORDS, or each line of standard input, into morphemes.

    Prints one line for each. A word that the language does not know comes out as its characters.

    \b
    Example:
      morphtok segment casita explicándoselas
      morphtok segment --language en unhappiness
      morphtok segment --language tr evlerimizden
    """
    from morphtok_core.evaluation.segmenting import segment_text
    from morphtok_core.languages.indexes import choose_dictionary
    from morphtok_core.morphology.explanation import Explainer
    from morphtok_core.morphology.marks import with_hashes

    if tokenizer and (explain or language or lexicon or index_url):
        raise click.UsageError(
            "A tokenizer carries its own index and no analyses. "
            "Drop --tokenizer to use --explain, --language, --lexicon or --index."
        )
    explainer = None
    if tokenizer:
        chosen = _index_of(tokenizer)
    else:
        dictionary = choose_dictionary(language, lexicon, index_url, portable=portable)
        chosen = dictionary.index
        explainer = Explainer(dictionary.analyses) if explain else None
    for line in words or _standard_input():
        found = [each for each in segment_text(chosen, line) if each.pieces[0] not in whitespace]
        click.echo(" ".join(piece for each in found for piece in with_hashes(each.pieces)))
        if explainer:
            for heading, text in (row for each in found for row in explainer.explain(each).items()):
                click.echo(f"  {heading + ':':8}{text}")


@click.command()
@click.option("--out", metavar="DIR", help="Write the index here, for --index.")
@_language_option
@_lexicon_option
@_portable_option
@click.option(
    "--priority",
    type=click.Choice(["likeliest", "paper"]),
    default="likeliest",
    show_default=True,
    help="Which analysis of a homograph wins; the paper's is invariable, verb, noun, adjective.",
)
@click.option(
    "--theme-vowel",
    type=click.Choice(["apart", "suffix"]),
    default="apart",
    show_default=True,
    help="`habit ##a ##ción` or `habit ##ación`.",
)
@click.option("--oversegment", is_flag=True, help="`cas ##a`, where other words share the root.")
def index(
    out: str | None,
    language: str | None,
    lexicon: tuple[str, ...],
    portable: bool,
    priority: Literal["likeliest", "paper"],
    theme_vowel: Literal["apart", "suffix"],
    oversegment: bool,
) -> None:
    """Build a language's index, and print how many forms it was made from.

    \b
    Example:
      morphtok index --lexicon medicine.tsv --out my-index
      morphtok segment --index my-index cardiopatías
      morphtok index --language none --lexicon turkish.tsv --out turkish-index
    """
    from morphtok_core import storage
    from morphtok_core.languages.indexes import load_dictionary, parse_languages
    from morphtok_core.morphology.dictionary import check_destination
    from morphtok_core.morphology.options import IndexOptions
    from morphtok_core.textio.layout import format_table

    options = IndexOptions(priority, theme_vowel, oversegment, lexicon)
    if out:
        check_destination(out, lexicon)
    elif options != IndexOptions() and parse_languages(language):
        raise click.UsageError("These options make an index of your own: give --out DIR for it.")
    dictionary = load_dictionary(language, options, portable=portable)
    if out:
        dictionary.save(out)
        click.echo(f"Wrote {storage.redact(out)}, for --index.", err=True)
    counts = list(dictionary.forms.items())
    if words := set(dictionary.index.words()):
        counts.append(("distinct forms", len(words)))
    rows = [{"category": name or "(none)", "forms": f"{count:,}"} for name, count in counts]
    click.echo(format_table(rows))


@click.command()
@click.argument("gold", nargs=-1)
@click.option(
    "--tokenizer",
    "tokenizers",
    multiple=True,
    metavar="PATH",
    help="Also score this: a morphtok folder, a Hugging Face .json or a SentencePiece .model.",
)
@_language_option
@_lexicon_option
@_portable_option
@_index_option
@click.option(
    "--input",
    "inputs",
    multiple=True,
    metavar="PATH",
    help="A corpus: report the share of its words that index, rules and fallback answer.",
)
@click.option("--errors", is_flag=True, help="List the wrong words under their type of error.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")
def evaluate(
    gold: tuple[str, ...],
    tokenizers: tuple[str, ...],
    language: str | None,
    lexicon: tuple[str, ...],
    portable: bool,
    index_url: str | None,
    inputs: tuple[str, ...],
    errors: bool,
    as_json: bool,
) -> None:
    """Score the segmenter, and any tokenizers beside it, on GOLD files or folders.

    The measures are the Spanish paper's, and so are the files:
    https://github.com/ogarciasierra/spanish-subwords-evaluation

    \b
    Example:
      morphtok evaluate gold/ --tokenizer out/tokenizer --tokenizer beto/tokenizer.json
      morphtok evaluate --language en english.tsv --input fineweb-edu/
    """
    if not gold and not inputs:
        raise click.UsageError("Give gold files to score, a corpus with --input, or both.")
    from morphtok_core.evaluation import morphology
    from morphtok_core.evaluation.gold import read_gold
    from morphtok_core.evaluation.scoreboard import format_results
    from morphtok_core.evaluation.subjects import load_subject, segmenter_subject
    from morphtok_core.languages.indexes import choose_index

    data = read_gold(gold)
    others = [load_subject(url) for url in tokenizers]
    chosen = choose_index(language, lexicon, index_url, portable=portable)
    if not (language or index_url):
        click.echo("The segmenter is the Spanish one. Give --language for another.", err=True)
    subjects = [segmenter_subject(chosen), *others]
    results: morphology.Scores = {
        "tokenizers": {subject.name: morphology.score(subject, data) for subject in subjects}
    }
    if roots := data.morphemes.get("stems"):
        results["root_ceiling"] = morphology.root_ceiling(chosen, roots)
    if data.verb_forms:
        results["conjugation"] = morphology.conjugation(data.verb_forms)
    if inputs:
        from morphtok_core.evaluation.answered import answered

        results["running_words"] = answered(chosen, inputs)
    if as_json:
        click.echo(json.dumps(results, ensure_ascii=False, indent=2))
    else:
        click.echo(format_results(results, with_errors=errors))


def _index_of(url: str) -> "Index":
    from morphtok_core import Tokenizer

    if (found := Tokenizer.load(url).encoding.index) is None:
        raise MorphtokError(
            f"{url}: this tokenizer carries no index, so it has no morphemes to show. "
            "See its tokens with `morphtok encode --tokens`."
        )
    return found


def _standard_input() -> Iterator[str]:
    """Yield lines as they are typed, or all of a piped file however it was saved."""
    from morphtok_core.textio.files import decode_text

    if sys.stdin.isatty():
        yield from sys.stdin
    elif text := decode_text(sys.stdin.buffer.read(), "standard input"):
        yield from text.removesuffix("\n").split("\n")

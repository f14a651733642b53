"""`segment`, `index` and `evaluate`: Spanish morphology on its own, without Spark."""

import json
import sys
import unicodedata
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

import click

from morphtok_core.errors import MorphtokError

if TYPE_CHECKING:
    from morphtok_core.morphology.dictionary import Dictionary
    from morphtok_core.morphology.index import Index
    from morphtok_core.morphology.segmenter import Segmentation

_index_option = click.option(
    "--index", "index_url", metavar="DIR", help="An index from `morphtok index`, not the default."
)


@click.command()
@click.argument("words", nargs=-1)
@click.option("--explain", is_flag=True, help="Add the pieces' types, the lemma and the source.")
@_index_option
@click.option("--tokenizer", metavar="DIR", help="Use the index that this tokenizer carries.")
def segment(
    words: tuple[str, ...], explain: bool, index_url: str | None, tokenizer: str | None
) -> None:
    """Cut WORDS, or each line of standard input, into morphemes.

    Prints one line for each. What is not a Spanish word comes out as its characters.

    \b
    Example:
      morphtok segment casita explicándoselas
    """
    from morphtok_core.morphology.explanation import Explainer
    from morphtok_core.morphology.marks import with_hashes

    if tokenizer and (explain or index_url):
        raise click.UsageError(
            "A tokenizer carries its own index and no analyses. "
            "Drop --tokenizer to use --explain or --index."
        )
    explainer = None
    if tokenizer:
        chosen = _index_of(tokenizer)
    else:
        dictionary = _dictionary(index_url)
        chosen = dictionary.index
        explainer = Explainer(dictionary.analyses) if explain else None
    for line in words or _standard_input():
        found = list(_segment_text(chosen, line))
        click.echo(" ".join(piece for each in found for piece in with_hashes(each.pieces)))
        if explainer:
            for heading, text in (row for each in found for row in explainer.explain(each).items()):
                click.echo(f"  {heading + ':':8}{text}")


@click.command()
@click.option("--out", metavar="DIR", help="Write the index here, for --index.")
@click.option(
    "--lexicon",
    multiple=True,
    metavar="TSV",
    help="Your own rows of word, category and segmentation. Repeatable.",
)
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
    lexicon: tuple[str, ...],
    priority: Literal["likeliest", "paper"],
    theme_vowel: Literal["apart", "suffix"],
    oversegment: bool,
) -> None:
    """Build the word-to-morphemes index, and print its forms by category.

    \b
    Example:
      morphtok index --lexicon medicine.tsv --out my-index
      morphtok segment --index my-index cardiopatías
    """
    from morphtok_core.languages.indexes import load_dictionary
    from morphtok_core.morphology.dictionary import check_destination
    from morphtok_core.morphology.options import IndexOptions

    options = IndexOptions(priority, theme_vowel, oversegment, lexicon)
    if out:
        check_destination(out)
    elif options != IndexOptions():
        raise click.UsageError("These options make an index of your own: give --out DIR for it.")
    dictionary = load_dictionary(None, options)
    if out:
        dictionary.save(out)
    for category, forms in [*dictionary.forms.items(), ("distinct forms", len(dictionary.index))]:
        click.echo(f"{category:20}{forms:>9,}")


@click.command()
@click.argument("gold", nargs=-1)
@click.option(
    "--tokenizer",
    "tokenizers",
    multiple=True,
    metavar="PATH",
    help="Also score this: a morphtok folder, a Hugging Face .json or a SentencePiece .model.",
)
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
    """
    if not gold and not inputs:
        raise click.UsageError("Give gold files to score, a corpus with --input, or both.")
    from morphtok_core.evaluation import morphology
    from morphtok_core.evaluation.gold import read_gold
    from morphtok_core.evaluation.scoreboard import format_results
    from morphtok_core.evaluation.subjects import load_subject, segmenter_subject

    data = read_gold(gold)
    others = [load_subject(url) for url in tokenizers]
    chosen = _dictionary(index_url).index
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


def _dictionary(url: str | None) -> "Dictionary":
    from morphtok_core.languages.indexes import choose_dictionary

    return choose_dictionary(None, (), url)


def _index_of(url: str) -> "Index":
    from morphtok_core import Tokenizer
    from morphtok_core.tokenizer.anatomy import index_of

    tokenizer = Tokenizer.load(url)
    if (found := index_of(tokenizer)) is None:
        raise MorphtokError(
            f"{url}: a {tokenizer.kind} tokenizer has no morphemes. "
            "See its tokens with `morphtok encode --tokens`."
        )
    return found


def _segment_text(index: "Index", text: str) -> Iterator["Segmentation"]:
    """Segment each chunk but whitespace. The pieces keep the text's own case."""
    from morphtok_core.morphology.index import cuts_of, pieces_of
    from morphtok_core.morphology.segmenter import segment as segment_word
    from morphtok_core.tokenizer.alphabet import default_alphabet
    from morphtok_core.tokenizer.chunking import Kind, chunks

    text = unicodedata.normalize("NFC", text.encode(errors="replace").decode())
    for chunk in chunks(text):
        if chunk.kind != Kind.WHITESPACE:
            found = segment_word(index, default_alphabet().fold(chunk.body))
            yield found._replace(pieces=pieces_of(chunk.body, cuts_of(found.pieces)))


def _standard_input() -> Iterator[str]:
    """Yield lines as they are typed, or all of a piped file however it was saved."""
    from morphtok_core.textfiles import decode_text

    if sys.stdin.isatty():
        yield from sys.stdin
    elif text := decode_text(sys.stdin.buffer.read(), "standard input"):
        yield from text.removesuffix("\n").split("\n")

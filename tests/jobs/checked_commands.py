"""Run `morphtok` commands on one Spark, in a process whose kernels check their bounds.

Each line of input is a command's arguments in JSON. Each line of output is its code and its words.
"""

import contextlib
import io
import json
import os
import sys
import traceback
from pathlib import Path
from unittest.mock import patch

import numba

from morphtok_core.languages.english import build as english
from morphtok_core.languages.english.word_lists import Paradigm, WordLists
from morphtok_core.languages.spanish import build as spanish
from morphtok_core.languages.spanish.usage import NO_USAGE
from morphtok_jobs import cli
from morphtok_jobs.spark.session import spark_context

SPANISH = {"casa": "casa", "casas": "casa", "molino": "molino", "molinos": "molino"}
ENGLISH = [Paradigm("dog", "noun", ["dogs"]), Paradigm("keep", "verb", ["kept", "keeps"])]


@contextlib.contextmanager
def short_word_lists():
    """A lexicon has a whole language built again, so give it short lists, in a cache apart."""
    lists = WordLists(ENGLISH, {}, {paradigm.lemma: 5.0 for paradigm in ENGLISH})
    with (
        patch.dict(os.environ, XDG_CACHE_HOME=str(Path("cache").resolve())),
        patch.object(spanish, "read_simplemma", SPANISH.copy),
        patch.object(spanish, "read_usage", lambda: NO_USAGE),
        patch.object(english, "read_word_lists", lambda: lists),
    ):
        yield


def run(arguments):
    sys.argv, said = ["morphtok", *arguments], io.TextIOWrapper(io.BytesIO(), "utf-8")
    with contextlib.redirect_stdout(said), contextlib.redirect_stderr(said):
        try:
            cli.main()
        except SystemExit as ending:
            code = ending.code or 0
        except Exception:
            code = traceback.format_exc()
    said.seek(0)
    return code, said.read()


with spark_context("local[2]") as context:
    in_a_worker = context.range(1, numSlices=1).map(lambda _: numba.config.BOUNDSCHECK).first()
    assert numba.config.BOUNDSCHECK and in_a_worker
    for line in sys.stdin:
        arguments = json.loads(line)
        with short_word_lists() if "--lexicon" in arguments else contextlib.nullcontext():
            print(json.dumps(run(arguments)), flush=True)

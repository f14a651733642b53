"""Run `morphtok` commands on one Spark, in a process whose kernels check their bounds.

Each line of input is a command's arguments in JSON. Each line of output is its code and its words.
"""

import contextlib
import io
import json
import sys
import traceback

import numba

from morphtok_jobs import cli
from morphtok_jobs.spark.session import spark_context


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
        print(json.dumps(run(json.loads(line))), flush=True)

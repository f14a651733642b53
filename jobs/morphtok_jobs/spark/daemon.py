"""The process from which a local Spark forks its Python workers.

It is PySpark's own, with the library imported first. That is then done once, and the workers
share its memory.
"""

import gc
import sys

# Spark puts its archives first, and Python would compile PySpark from them anew each time.
_SPARKS_ARCHIVES = ("pyspark.zip", "-src.zip", ".jar")


def _serve() -> None:
    gc.disable()
    sys.path[:] = [path for path in sys.path if not path.endswith(_SPARKS_ARCHIVES)]
    import numpy as np
    import pyarrow as pa
    import pyspark.daemon
    import pyspark.worker

    import morphtok_core.corpus
    import morphtok_core.shards.manifest
    import morphtok_core.tokenizer.tokenizer  # noqa: F401
    from morphtok_core.native.utf8 import is_utf8

    is_utf8(np.zeros(1, np.uint8))  # The first kernel that is called starts Numba.
    pa.array([0])  # The first array that is made imports pandas.
    gc.freeze()
    gc.enable()
    pyspark.daemon.manager()


if __name__ == "__main__":
    _serve()

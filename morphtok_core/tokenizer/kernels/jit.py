"""How kernels are compiled and cached."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numpy.typing import NDArray

Array = NDArray[Any]
Word = Any  # An unsigned 64-bit integer. Numba turns arithmetic that mixes signs into floats.
F = TypeVar("F", bound=Callable[..., Any])

# Without the runtime there is no reference counting, which would cost more than a table lookup.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def step(function: F) -> F:
    """Compile a function that only other kernels call."""
    return _internal(function)


def inline(function: F) -> F:
    """Compile a small step into each of its callers."""
    return _internal(function, forceinline=True)


def section(function: F) -> F:
    """Compile a part of its one caller. As a step, all that it calls would be optimised again."""
    return _internal(function, inline="always")


def kernel(function: F) -> F:
    """Compile a function that Python calls, and keep the machine code on disk."""
    # Numba notices a change to the kernel's own file, but not to the steps and constants it uses.
    function.__qualname__ += f"_{_SOURCES:08x}"
    try:
        return cast(F, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))
    except RuntimeError:  # No folder is writable, as on a locked-down executor.
        return cast(F, numba.njit(nogil=True, **_OPTIONS)(function))


def _internal(function: F, **options: Any) -> F:
    compiled = numba.njit(no_cpython_wrapper=True, **options, **_OPTIONS)(function)
    # Numba would compile a copy for each constant argument, and double the wait on first use.
    template = compiled.get_call_template
    compiled.get_call_template = lambda args, kws: template(
        [*map(numba.types.unliteral, args)], kws
    )
    return cast(F, compiled)


def _checksum_sources() -> int:
    here = Path(__file__).parent
    constants = ["alphabet.py", "chunking.py", "marked/model.py", "../morphology/index.py"]
    constants += ["encoding.py", "marked/vocabulary.py", "portable/vocabulary.py"]
    paths = [*sorted(here.glob("*.py")), *(here.parent / name for name in constants)]
    sources = b"".join(path.read_bytes() for path in paths if path.is_file())
    return zlib.crc32(sources, bool(numba.config.BOUNDSCHECK))


_SOURCES = _checksum_sources()

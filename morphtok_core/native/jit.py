"""How kernels are compiled and cached."""

import re
import sys
import zlib
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numpy.typing import NDArray

Array = NDArray[Any]
Word = Any  # An unsigned 64-bit integer. Numba turns arithmetic that mixes signs into floats.
F = TypeVar("F", bound=Callable[..., Any])

# Without the runtime there is no reference counting, which would cost more than a table lookup.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_OWN_IMPORT = re.compile(r"^from (morphtok_core\.\S+) import", re.MULTILINE)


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
    sources = "".join(_compiled_in(function.__module__).values()).encode()
    function.__qualname__ += f"_{zlib.crc32(sources, bool(numba.config.BOUNDSCHECK)):08x}"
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


def _compiled_in(module: str) -> dict[str, str]:
    """Return the source of a module, and of all ours that it imports, however indirectly."""
    sources: dict[str, str] = {}
    waiting = [module]
    while waiting:
        if (name := waiting.pop()) not in sources:
            sources[name] = _source(name)
            waiting += _OWN_IMPORT.findall(sources[name])
    return sources


@cache
def _source(module: str) -> str:
    loader: Any = sys.modules[module].__loader__  # It also reads from a zip of --py-files.
    return loader.get_source(module) or ""

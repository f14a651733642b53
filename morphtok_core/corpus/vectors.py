"""A step of copying a JSON string that Numba has no spelling for."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from morphtok_core.tokenizer.kernels.memory import pointer

WIDTH = 32
_VECTOR = ir.VectorType(ir.IntType(8), WIDTH)


def _copy_plain(typing: Any, source: Any, at: Any, target: Any, to: Any) -> Any:
    """Copy WIDTH bytes, and return how many come before a quotation mark or a backslash.

    Both arrays of bytes must hold WIDTH more from those positions.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        read, written = (
            pointer(context, builder, signature.args[first:], args[first:], _VECTOR, WIDTH)
            for first in (0, 2)
        )
        vector = builder.load(read, align=1)
        builder.store(vector, written, align=1)
        marks = [builder.icmp_unsigned("==", vector, _VECTOR([mark] * WIDTH)) for mark in b'"\\']
        bits = builder.bitcast(builder.or_(*marks), ir.IntType(WIDTH))
        return builder.zext(builder.cttz(bits, ir.IntType(1)(0)), ir.IntType(64))

    return types.int64(source, types.int64, target, types.int64), generate


copy_plain: Callable[..., int] = intrinsic(_copy_plain)

"""Machine instructions that Numba has no spelling for. Positions count the array's elements."""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_BYTE, _INT, _WORD = ir.IntType(8), ir.IntType(32), ir.IntType(64)


WIDTH = 32  # The bytes that `copy_plain` takes at once.
_VECTOR = ir.VectorType(ir.IntType(8), WIDTH)


def _pointer(context: Any, builder: Any, arg_types: Any, args: Any, to: Any, size: int) -> Any:
    """Point at `size` bytes from element `args[1]` of the array `args[0]`."""
    array = context.make_array(arg_types[0])(context, builder, args[0])
    position = context.cast(builder, args[1], arg_types[1], types.intp)
    if numba.config.BOUNDSCHECK:
        elements = max(1, size * 8 // arg_types[0].dtype.bitwidth)
        for edge in (position, builder.add(position, position.type(elements - 1))):
            cgutils.do_boundscheck(context, builder, edge, array.nitems)
    return builder.bitcast(builder.gep(array.data, [position]), to.as_pointer())


def _load(typing: Any, array: Any, position: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, signature.args, args, _WORD, 8), align=1)

    return types.uint64(array, position), generate


def _store(typing: Any, array: Any, position: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _pointer(context, builder, signature.args, args, _WORD, 8), align=1)

    return types.void(array, position, types.uint64), generate


def _prefetch(typing: Any, array: Any, position: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _pointer(context, builder, signature.args, args, _BYTE, 1)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INT(0), _INT(3), _INT(1)])  # Read, keep close, data.

    return types.void(array, position), generate


def _flag_bits(typing: Any, array: Any, position: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(_BYTE, 64)
        flags = builder.load(_pointer(context, builder, signature.args, args, vector, 64), align=1)
        return builder.bitcast(builder.icmp_unsigned("!=", flags, vector(None)), _WORD)

    return types.uint64(array, position), generate


def _trailing_zeros(typing: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(0))

    return types.int64(types.uint64), generate


def _count_ones(typing: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.uint64), generate


def _copy_plain(typing: Any, source: Any, at: Any, target: Any, to: Any) -> Any:
    """Copy WIDTH bytes, and return how many come before a quotation mark or a backslash.

    Both arrays of bytes must hold WIDTH more from those positions.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        read, written = (
            _pointer(context, builder, signature.args[first:], args[first:], _VECTOR, WIDTH)
            for first in (0, 2)
        )
        vector = builder.load(read, align=1)
        builder.store(vector, written, align=1)
        marks = [builder.icmp_unsigned("==", vector, _VECTOR([mark] * WIDTH)) for mark in b'"\\']
        bits = builder.bitcast(builder.or_(*marks), ir.IntType(WIDTH))
        return builder.zext(builder.cttz(bits, ir.IntType(1)(0)), ir.IntType(64))

    return types.int64(source, types.int64, target, types.int64), generate


load: Callable[..., Any] = intrinsic(_load)  # Eight bytes, unaligned and little-endian.
store: Callable[..., None] = intrinsic(_store)
prefetch: Callable[..., None] = intrinsic(_prefetch)
flag_bits: Callable[..., Any] = intrinsic(_flag_bits)  # One bit for each of 64 non-zero bytes.
trailing_zeros: Callable[..., int] = intrinsic(_trailing_zeros)
count_ones: Callable[..., int] = intrinsic(_count_ones)
copy_plain: Callable[..., int] = intrinsic(_copy_plain)

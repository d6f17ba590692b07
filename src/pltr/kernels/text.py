"""Machine instructions for kernels that read text.

They take addresses, since numba would count a reference to an array at each call of a helper. None checks its bounds.
"""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.extending import intrinsic

PADDING = 72  # bytes that may be read before and after a text
_BYTE, _WORD = ir.IntType(8), ir.IntType(64)
_BYTES = ir.VectorType(_BYTE, 64)


def _loaded(builder: Any, address: Any, kind: Any) -> Any:
    return builder.load(builder.inttoptr(address, kind.as_pointer()), align=1)


def _byte_at(_context: Any, _address: Any) -> Any:
    return numba.uint8(numba.int64), lambda _c, builder, _s, args: _loaded(builder, args[0], _BYTE)


def _word_at(_context: Any, _address: Any) -> Any:
    """Eight bytes, of which the first is the lowest."""
    return numba.uint64(numba.int64), lambda _c, builder, _s, args: _loaded(builder, args[0], _WORD)


def _put_word(_context: Any, _address: Any, _word: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> None:
        builder.store(args[1], builder.inttoptr(args[0], _WORD.as_pointer()), align=1)

    return numba.void(numba.int64, numba.uint64), generate


def _places_of(_context: Any, _byte: Any, _address: Any) -> Any:
    """A bit for each of 64 bytes that equals this one."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        first = builder.insert_element(_BYTES(None), args[0], _WORD(0))
        every = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), 64)(None))
        return builder.bitcast(builder.icmp_unsigned("==", _loaded(builder, args[1], _BYTES), every), _WORD)

    return numba.uint64(numba.uint8, numba.int64), generate


def _fused(_context: Any, _a: Any, _b: Any, _c: Any) -> Any:
    """a * b + c with one rounding."""
    return numba.float64(*[numba.float64] * 3), lambda _c, builder, _s, args: builder.fma(*args)


byte_at: Callable[[Any], int] = intrinsic(_byte_at)
word_at: Callable[[Any], Any] = intrinsic(_word_at)
put_word: Callable[[Any, Any], None] = intrinsic(_put_word)
places_of: Callable[[Any, Any], Any] = intrinsic(_places_of)
fused: Callable[[Any, Any, Any], float] = intrinsic(_fused)

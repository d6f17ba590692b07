"""A cache line as one value of eight words, for kernels.

LLVM makes of each operation whatever the processor offers, from one AVX-512 instruction to eight plain ones.
"""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

WORDS = 8
_WORD = ir.IntType(64)
_VECTOR = ir.VectorType(_WORD, WORDS)


class _Line(numba.types.Type):  # type: ignore[misc]
    pass


_LINE = _Line("cache line")
register_model(_Line)(lambda manager, line: models.PrimitiveModel(manager, line, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [args[1]])


def _call(builder: Any, name: str, result: Any, line: Any) -> Any:
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(result, [_VECTOR]), f"llvm.{name}.v8i64")
    return builder.call(function, [line])


def _load(_context: Any, array: Any, _index: Any) -> Any:
    return _LINE(array, numba.int64), lambda c, builder, s, args: builder.load(_address(c, builder, s, args), align=4)


def _store(_context: Any, array: Any, _index: Any, _line: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=4)

    return numba.void(array, numba.int64, _LINE), generate


def _zeros(_context: Any) -> Any:
    return _LINE(), lambda *_: _VECTOR(None)


def _popcounts(_context: Any, _line: Any) -> Any:
    return _LINE(_LINE), lambda _c, builder, _s, args: _call(builder, "ctpop", _VECTOR, args[0])


def _total(_context: Any, _line: Any) -> Any:
    return numba.int64(_LINE), lambda _c, builder, _s, args: _call(builder, "vector.reduce.add", _WORD, args[0])


def _wordwise(instruction: Any) -> Any:
    def typed(_context: Any, _left: Any, _right: Any) -> Any:
        return _LINE(_LINE, _LINE), lambda _c, builder, _s, args: instruction(builder, *args)

    return intrinsic(typed)


# A contiguous array of any shape is taken as a run of lines, which these two index.
load: Callable[[Any, Any], Any] = intrinsic(_load)
store: Callable[[Any, Any, Any], None] = intrinsic(_store)
zeros: Callable[[], Any] = intrinsic(_zeros)
popcounts: Callable[[Any], Any] = intrinsic(_popcounts)
total: Callable[[Any], int] = intrinsic(_total)
both: Callable[[Any, Any], Any] = _wordwise(ir.IRBuilder.and_)
either: Callable[[Any, Any], Any] = _wordwise(ir.IRBuilder.or_)
add: Callable[[Any, Any], Any] = _wordwise(ir.IRBuilder.add)

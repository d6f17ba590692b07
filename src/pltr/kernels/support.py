"""What every kernel shares: how it is compiled, and a few machine instructions."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

from pltr.garbage import without_collecting
from pltr.kernels import listeners

with without_collecting():
    import numba
    from llvmlite import ir
    from numba.core import event
    from numba.extending import intrinsic

LANES = 4
COUNTED = 16  # words that `count_up` takes
WIDE = 8  # lanes of the vectors that add a long run of them


def kernel[F: Callable[..., Any]](function: F, **options: Any) -> F:
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
        compiled.enable_caching()
    return cast(F, compiled)


def summing[F: Callable[..., Any]](function: F) -> F:
    """A kernel whose sums may be added in any order, and so in vectors."""
    return kernel(function, fastmath={"reassoc"})


def inlined[F: Callable[..., Any]](function: F) -> F:
    """A helper of kernels. Keep it in their file: numba's cache misses edits elsewhere."""
    return cast(F, numba.njit(inline="always", error_model="numpy")(function))


def _popcount(_context: Any, _word: Any) -> Any:
    return numba.int64(numba.uint64), lambda _c, builder, _s, args: builder.ctpop(args[0])


def _lowest_bit(_context: Any, _word: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], context.get_constant(numba.boolean, True))

    return numba.int64(numba.uint64), generate


def _stopped(_context: Any, flag: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        return builder.load_atomic(data, "monotonic", 1)  # a plain read would be hoisted out of the loop

    return numba.uint8(flag), generate


def _prefetch(_context: Any, array: Any, _at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        [at] = _addresses(context, builder, signature, args)
        address, word = builder.bitcast(at, ir.IntType(8).as_pointer()), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind),
            [address, word(0), word(3), word(1)],
        )

    return numba.void(array, numba.int64), generate


def _bits_within(_context: Any, array: Any, _at: Any, _first: Any, _span: Any) -> Any:
    """For 64 numbers from `at` on, a bit for each that is at most `span` above `first`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        at, element = next(_addresses(context, builder, signature, args)), ir.IntType(array.dtype.bitwidth)
        vector, zeros = ir.VectorType(element, 64), ir.VectorType(ir.IntType(32), 64)(None)
        numbers = builder.load(builder.bitcast(at, vector.as_pointer()), align=1)
        first, span = (
            builder.insert_element(vector(None), builder.trunc(each, element), ir.IntType(32)(0)) for each in args[2:]
        )
        above = builder.sub(numbers, builder.shuffle_vector(first, first, zeros))
        within = builder.icmp_unsigned("<=", above, builder.shuffle_vector(span, span, zeros))
        return builder.bitcast(within, ir.IntType(64))

    return numba.uint64(array, numba.int64, numba.int64, numba.int64), generate


def _addresses(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Of the arguments that are an array and then a flat place in it."""
    for kind, array, at in zip(signature.args[::2], args[::2], args[1::2], strict=False):
        yield builder.gep(context.make_array(kind)(context, builder, array).data, [at])


def _count_up(_context: Any, bits: Any, _at: Any, other: Any, _from: Any, counts: Any, _to: Any, _before: Any) -> Any:
    """Stores the running count of the bits that two runs of `COUNTED` words share, from so many on. Gives the last."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        words, numbers = ir.VectorType(ir.IntType(64), COUNTED), ir.VectorType(ir.IntType(32), COUNTED)
        *rows, target = _addresses(context, builder, signature, args)
        shared = builder.and_(*(builder.load(builder.bitcast(row, words.as_pointer()), align=8) for row in rows))
        count = builder.module.declare_intrinsic(f"llvm.ctpop.v{COUNTED}i64", (), ir.FunctionType(words, [words]))
        sums = builder.trunc(builder.call(count, [shared]), numbers)
        for gap in 1, 2, 4, 8:
            earlier = numbers([*range(COUNTED - gap, 2 * COUNTED - gap)])
            sums = builder.add(sums, builder.shuffle_vector(numbers(None), sums, earlier))
        before = builder.insert_element(numbers(None), args[6], ir.IntType(32)(0))
        running = builder.add(sums, builder.shuffle_vector(before, before, numbers(None)))
        builder.store(running, builder.bitcast(target, numbers.as_pointer()), align=4)
        return builder.add(args[6], builder.extract_element(sums, ir.IntType(32)(COUNTED - 1)))

    return numba.uint32(bits, numba.int64, other, numba.int64, counts, numba.int64, numba.uint32), generate


def _adding_lanes(width: int, *, counts: bool) -> Any:
    """target[at : at + width] += source[start : start + width] as one vector, which numba does not find itself."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(ir.DoubleType(), width)
        into, out_of = (
            builder.bitcast(at, vector.as_pointer()) for at in _addresses(context, builder, signature, args)
        )
        added = builder.load(out_of, align=8)
        if counts:
            added = builder.insert_element(added, ir.DoubleType()(1), ir.IntType(32)(0))
        builder.store(builder.fadd(builder.load(into, align=8), added), into, align=8)

    def typed(_context: Any, target: Any, _at: Any, source: Any, _start: Any) -> Any:
        return numba.void(target, numba.int64, source, numba.int64), generate

    return intrinsic(typed)


type Adding = Callable[[Any, Any, Any, Any], None]
add_lanes: Adding = _adding_lanes(LANES, counts=False)
add_wide: Adding = _adding_lanes(WIDE, counts=False)
count_and_add_lanes: Adding = _adding_lanes(LANES, counts=True)  # adds 1 in place of the first
count_and_add_wide: Adding = _adding_lanes(WIDE, counts=True)
bits_within: Callable[[Any, Any, Any, Any], Any] = intrinsic(_bits_within)
count_up: Callable[..., int] = intrinsic(_count_up)
prefetch: Callable[[Any, Any], None] = intrinsic(_prefetch)
popcount: Callable[[Any], int] = intrinsic(_popcount)
lowest_bit: Callable[[Any], int] = intrinsic(_lowest_bit)
stopped: Callable[[Any], int] = intrinsic(_stopped)


class _CompileNotice(event.Listener):  # type: ignore[misc]
    told = False

    def on_start(self, _event: Any) -> None:
        if listeners and not self.told:
            self.told = True
            listeners[-1].note("Compiling the kernels that this kind of work needs; it takes a few seconds, once.")

    def on_end(self, _event: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())

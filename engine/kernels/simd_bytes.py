"""The two byte operations on which the search spends its time: in x86, in Arm's NEON, and in a portable form."""

import functools
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .simd import Lanes, call, pick

_WIDTH = 64  # bytes in each operand
_NEON = 16  # bytes in a register
_X86 = (
    ("+avx512bw", 64, "llvm.x86.avx512.{}.512"),
    ("+avx2", 32, "llvm.x86.avx2.{}"),
    ("+sse2", 16, "llvm.x86.sse2.{}"),
)


def _integers(bits: int, count: int) -> Any:
    return ir.VectorType(ir.IntType(bits), count)


def _features(context: Any) -> list[str]:
    return context.codegen().magic_tuple()[2].split(",")


def _widest(context: Any) -> tuple[int, str]:
    """Return the width in bytes of the target's x86 vector registers and how their intrinsics are named, or zero."""
    return next(((width, name) for feature, width, name in _X86 if feature in _features(context)), (0, ""))


def _has_neon(context: Any) -> bool:
    return context.codegen().magic_tuple()[0].startswith(("aarch64", "arm64"))


def _by_register(builder: Any, width: int, arguments: Any, operate: Callable[[Any, Any], Any]) -> Any:
    """Apply an operation to each register's worth of the operands, and join the results."""
    pieces = [
        operate(*(pick(builder, whole, whole, range(start, start + width)) for whole in arguments))
        for start in range(0, _WIDTH, width)
    ]
    while len(pieces) > 1:
        pairs = zip(pieces[::2], pieces[1::2], strict=True)
        pieces = [pick(builder, low, high, range(2 * low.type.count)) for low, high in pairs]
    return pieces[0]


def _add_neighbours(builder: Any, vector: Any, times: int) -> Any:
    for _ in range(times):
        even, odd = (pick(builder, vector, vector, range(start, vector.type.count, 2)) for start in (0, 1))
        vector = builder.add(even, odd)
    return vector


def _halves(builder: Any, vector: Any) -> list[Any]:
    half = vector.type.count // 2
    return [pick(builder, vector, vector, range(start, start + half)) for start in (0, half)]


def _neon(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    return call(builder, f"llvm.aarch64.neon.{name}", result, *arguments)


def _summed(builder: Any, width: int, pairs: Any, operate: Callable[[Any, Any], Any]) -> Any:
    return functools.reduce(builder.add, [_by_register(builder, width, pair, operate) for pair in pairs])


def _neon_differences(builder: Any, pairs: Any) -> Any:
    words = _integers(16, 8)

    def operate(*pair: Any) -> Any:
        return _neon(builder, "uaddlp.v8i16.v16i8", words, _neon(builder, "uabd.v16i8", pair[0].type, *pair))

    halves = _halves(builder, _summed(builder, _NEON, pairs, operate))
    fours = [_neon(builder, "addp.v8i16", words, *_halves(builder, half)) for half in halves]
    return _neon(builder, "addp.v8i16", words, *fours)


def _neon_products(builder: Any, arguments: Any, has_dot: bool) -> Any:
    """The values are at most 127, so they may be taken as signed. A Raspberry Pi 5 has the dot product; a 4 has not."""
    words, sums = _integers(16, 8), _integers(32, 4)

    def operate(*pair: Any) -> Any:
        if has_dot:
            return _neon(builder, "sdot.v4i32.v16i8", sums, ir.Constant(sums, None), *pair)
        halves = zip(*(_halves(builder, operand) for operand in pair), strict=True)
        each = [_neon(builder, "smull.v8i16", words, *half) for half in halves]
        return _neon(builder, "saddlp.v4i32.v8i16", sums, _neon(builder, "addp.v8i16", words, *each))

    return _by_register(builder, _NEON, arguments, operate)


@intrinsic
def differences(typing: Any, firsts: Any, seconds: Any) -> Any:
    """differences(firsts, seconds): tuples of 64 unsigned bytes -> 8 int16, the L1 distance of each run of 8 bytes.

    The distances are summed over the tuples. That comes before the lanes are gathered, which is the costly part.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = list(zip(*(cgutils.unpack_tuple(builder, operands) for operands in arguments), strict=True))
        if _has_neon(context):
            return _neon_differences(builder, pairs)
        width, name = _widest(context)

        def portable(*pair: Any) -> Any:
            greater = builder.icmp_unsigned(">", *pair)
            gaps = builder.sub(builder.select(greater, *pair), builder.select(greater, *pair[::-1]))
            return builder.zext(gaps, _integers(16, _WIDTH))

        def operate(*pair: Any) -> Any:
            return call(builder, name.format("psad.bw"), _integers(64, width // 8), *pair)

        if not width:
            return _add_neighbours(builder, _summed(builder, _WIDTH, pairs, portable), 3)
        return builder.trunc(_summed(builder, width, pairs, operate), _integers(16, 8))

    return Lanes(types.int16, 8)(firsts, seconds), emit


@intrinsic
def products(typing: Any, values: Any, weights: Any) -> Any:
    """products(values, weights): 64 bytes up to 127 and 64 signed bytes -> 16 int32, each the sum of 4 products."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if _has_neon(context):
            return _neon_products(builder, arguments, "+dotprod" in _features(context))
        width, name = _widest(context)
        if width < 32:
            words = _integers(16, _WIDTH)
            each = builder.mul(builder.zext(arguments[0], words), builder.sext(arguments[1], words))
            return _add_neighbours(builder, builder.sext(_add_neighbours(builder, each, 1), _integers(32, 32)), 1)
        multiply, add = ("pmaddubs.w", "pmaddw.d") if width == _WIDTH else ("pmadd.ub.sw", "pmadd.wd")

        def operate(*pair: Any) -> Any:
            words = call(builder, name.format(multiply), _integers(16, width // 2), *pair)
            ones = ir.Constant(words.type, [1] * words.type.count)
            return call(builder, name.format(add), _integers(32, width // 4), words, ones)

        return _by_register(builder, width, arguments, operate)

    return Lanes(types.int32, 16)(values, weights), emit

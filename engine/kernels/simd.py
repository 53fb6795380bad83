"""Explicit SIMD vectors for kernels.

A `Lanes` value is an LLVM vector, which LLVM maps onto whatever registers the CPU has. The operators `+ - * /` work
lane by lane, between two vectors of one type or a vector and a number. Nothing is fused or reordered, so every CPU
gives the same bits. Offsets count elements from the start of a contiguous array, and are not checked.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

Vector = Any
"""How a `Lanes` value is annotated inside kernels."""

_INDEX = ir.IntType(32)


class Lanes(types.Type):
    """The numba type of `count` values of one `dtype`."""

    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), lanes.count))


def pick(builder: Any, first: Any, second: Any, order: Sequence[int]) -> Any:
    """Emit a vector of the lanes named by `order`, counted through `first` and on into `second`."""
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INDEX, len(order)), list(order)))


def call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """Emit a call to an LLVM intrinsic."""
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, vector: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer())


def _as_vector(context: Any, builder: Any, value: Any, kind: Any, lanes: Lanes) -> Any:
    if isinstance(kind, Lanes):
        return value
    empty = ir.Constant(context.get_value_type(lanes), ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, kind, lanes.dtype), _INDEX(0))
    return pick(builder, first, first, [0] * lanes.count)


def _emit_load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    vector = context.get_value_type(signature.return_type)
    return builder.load(_address(context, builder, signature, arguments, vector), align=1)


@intrinsic(prefer_literal=True)
def load(typing: Any, array: Any, offset: Any, count: Any) -> Any:
    """load(array, offset, count): `count` consecutive elements; `count` is a constant."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    return Lanes(array.dtype, count.literal_value)(array, types.intp, count), _emit_load


@intrinsic
def load_like(typing: Any, array: Any, offset: Any, vector: Any) -> Any:
    """load_like(array, offset, vector): as many consecutive elements as the vector has lanes."""
    return Lanes(array.dtype, vector.count)(array, types.intp, vector), _emit_load


@intrinsic
def store(typing: Any, array: Any, offset: Any, vector: Any) -> Any:
    """store(array, offset, vector): write the lanes to consecutive elements."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments, arguments[2].type), align=1)

    return (types.void(array, types.intp, vector), emit) if array.dtype == vector.dtype else None


@intrinsic
def cast(typing: Any, vector: Any, dtype: Any) -> Any:
    """cast(vector, np.float32): to another type of lane. Values must be in range; floats are rounded down."""
    lanes = Lanes(dtype.dtype, vector.count)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        target = context.get_value_type(lanes)
        if isinstance(vector.dtype, types.Float):
            whole = builder.fptosi(arguments[0], ir.VectorType(_INDEX, lanes.count))
            return builder.trunc(whole, target)
        if isinstance(lanes.dtype, types.Integer):
            widen = builder.sext if vector.dtype.signed else builder.zext
            return (widen if lanes.dtype.bitwidth > vector.dtype.bitwidth else builder.trunc)(arguments[0], target)
        return (builder.sitofp if vector.dtype.signed else builder.uitofp)(arguments[0], target)

    return lanes(vector, dtype), emit


@intrinsic
def root(typing: Any, vector: Any) -> Any:
    """root(vector): the square root of each float32 lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return call(builder, f"llvm.sqrt.v{vector.count}f32", arguments[0].type, arguments[0])

    return vector(vector), emit


@intrinsic
def smallest(typing: Any, vector: Any) -> Any:
    """smallest(vector): the least of its int16 lanes, which most processors find with one instruction."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return call(builder, f"llvm.vector.reduce.smin.v{vector.count}i16", ir.IntType(16), arguments[0])

    return types.int16(vector), emit


@intrinsic
def prefetch(typing: Any, array: Any, offset: Any) -> Any:
    """prefetch(array, offset): start to bring that element's cache line near, without waiting for it."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments, ir.IntType(8))
        call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INDEX(0), _INDEX(3), _INDEX(1))

    return types.void(array, types.intp), emit


@intrinsic
def join(typing: Any, first: Any, second: Any) -> Any:
    """join(first, second): one vector of twice the length."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return pick(builder, arguments[0], arguments[1], range(2 * first.count))

    return Lanes(first.dtype, 2 * first.count)(first, second), emit


@intrinsic
def lane(typing: Any, vector: Any, index: Any) -> Any:
    """lane(vector, index): one lane's value."""
    return vector.dtype(vector, types.int32), lambda _, builder, __, arguments: builder.extract_element(*arguments)


def rearranger(order: Sequence[int]) -> Any:
    """Return a function of one vector that gives its lanes in this order."""

    @intrinsic
    def rearrange(typing: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return pick(builder, arguments[0], arguments[0], order)

        return Lanes(vector.dtype, len(order))(vector), emit

    return rearrange


Emitter = Callable[[Any, bool, Any, Any], Any]
"""Takes the builder, whether the lanes are floats, and two LLVM vectors."""


def _instruction(on_floats: str, on_integers: str) -> Emitter:
    return lambda builder, real, first, second: getattr(builder, on_floats if real else on_integers)(first, second)


def _choice(comparison: str) -> Emitter:
    def emit(builder: Any, real: bool, first: Any, second: Any) -> Any:
        compare = builder.fcmp_ordered if real else builder.icmp_signed
        return builder.select(compare(comparison, first, second), first, second)

    return emit


def _lanewise(emitter: Emitter) -> Any:
    @intrinsic
    def operate(typing: Any, first: Any, second: Any) -> Any:
        lanes = first if isinstance(first, Lanes) else second

        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            vectors = [
                _as_vector(context, builder, *pair, lanes) for pair in zip(arguments, signature.args, strict=True)
            ]
            return emitter(builder, isinstance(lanes.dtype, types.Float), *vectors)

        return lanes(first, second), emit

    return operate


def _reduction(emitter: Emitter) -> Any:
    @intrinsic
    def reduce(typing: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            value, count = arguments[0], vector.count
            while count > 1:
                count //= 2
                halves = [pick(builder, value, value, range(start, start + count)) for start in (0, count)]
                value = emitter(builder, isinstance(vector.dtype, types.Float), *halves)
            return builder.extract_element(value, _INDEX(0))

        return vector.dtype(vector), emit

    return reduce


def _define(symbols: Sequence[Callable[..., Any]], emitter: Emitter) -> None:
    operate = _lanewise(emitter)

    def select(first: Any, second: Any) -> Any:
        def apply(first: Any, second: Any) -> Any:
            return operate(first, second)

        return apply if isinstance(first, Lanes) or isinstance(second, Lanes) else None

    for symbol in symbols:
        overload(symbol, strict=False, jit_options={"forceinline": True})(select)


_define((operator.add, operator.iadd), _instruction("fadd", "add"))
_define((operator.sub, operator.isub), _instruction("fsub", "sub"))
_define((operator.mul, operator.imul), _instruction("fmul", "mul"))
_define((operator.truediv,), _instruction("fdiv", "sdiv"))
_define((operator.rshift,), _instruction("ashr", "ashr"))

minimum = _lanewise(_choice("<"))
maximum = _lanewise(_choice(">"))
total = _reduction(_instruction("fadd", "add"))

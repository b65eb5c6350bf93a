"""Vectors of 32 floats for kernels, which LLVM lowers to whatever registers the processor has.

A vector is a row of a contiguous float32 array of shape (..., 32), with the leading axes taken as one.
`+ - * /` work lane by lane, and take a number on the right.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, overload, register_model

from dtk.infer.scorer import LANES, ROWS_AT_ONCE

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(ir.IntType(32), LANES)


class Vector(types.Type):
    def __init__(self) -> None:
        super().__init__("Vector")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, _FLOATS)


def _constant(value: float, kind: Any = _FLOATS) -> Any:
    return ir.Constant(kind, [value] * LANES)


def _broadcast(builder: Any, number: Any, kind: Any = _FLOATS) -> Any:
    one = builder.insert_element(ir.Constant(kind, None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(one, one, ir.Constant(ir.VectorType(ir.IntType(32), kind.count), None))


def _call(builder: Any, name: str, *vectors: Any) -> Any:
    kind = vectors[0].type
    signature = ir.FunctionType(kind, [kind] * len(vectors))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{kind.count}f32")
    return builder.call(function, vectors)


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _polynomial(builder: Any, x: Any, coefficients: list[float]) -> Any:
    total = _constant(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = _call(builder, "fmuladd", total, x, _constant(coefficient))
    return total


def _exp(builder: Any, x: Any) -> Any:
    """For x <= 0, as 2^n e^r with |r| <= ln 2 / 2. It stops falling at e^-80, before denormals begin."""
    x = _larger(builder, x, _constant(-80.0))
    n = _call(builder, "rint", builder.fmul(x, _constant(1 / math.log(2))))
    r = _call(builder, "fmuladd", n, _constant(-math.log(2)), x)
    series = builder.bitcast(_polynomial(builder, r, [1 / math.factorial(k) for k in range(7)]), _INTS)
    exponent = builder.shl(builder.fptosi(n, _INTS), _constant(23, _INTS))
    return builder.bitcast(builder.add(series, exponent), _FLOATS)


def _log(builder: Any, x: Any) -> Any:
    """For x > 0, as n ln 2 + 2 atanh((m - 1) / (m + 1)) with m within a factor of root 2 of 1."""
    bits, shift = builder.bitcast(x, _INTS), _constant(23, _INTS)
    n = builder.ashr(builder.sub(bits, _constant(0x3F3504F3, _INTS)), shift)
    m = builder.bitcast(builder.sub(bits, builder.shl(n, shift)), _FLOATS)
    z = builder.fdiv(builder.fsub(m, _constant(1.0)), builder.fadd(m, _constant(1.0)))
    series = builder.fmul(z, _polynomial(builder, builder.fmul(z, z), [2 / k for k in (1, 3, 5, 7, 9)]))
    return _call(builder, "fmuladd", builder.sitofp(n, _FLOATS), _constant(math.log(2)), series)


def _lanewise(emit: Callable[..., Any]) -> Callable[..., Any]:
    """The code generator of `emit(builder, *vectors)`, with any number among the arguments broadcast."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def as_vector(value: Any, kind: Any) -> Any:
            if isinstance(kind, Vector):
                return value
            return _broadcast(builder, context.cast(builder, value, kind, types.float32))

        return emit(builder, *map(as_vector, values, signature.args))

    return generate


def _unary(emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda typing, x: (Vector()(x), _lanewise(emit)))


def _binary(emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda typing, x, y: (Vector()(x, y), _lanewise(emit)))


def _define_operator(name: str, instruction: str) -> None:
    apply = _binary(lambda builder, x, y: getattr(builder, instruction)(x, y, flags=["contract"]))
    for function in (getattr(operator, name), getattr(operator, "i" + name)):
        overload(function)(lambda x, y: (lambda x, y: apply(x, y)) if isinstance(x, Vector) else None)


for _names in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(*_names)

full = _unary(lambda builder, x: x)
exp = _unary(_exp)
log = _unary(_log)
maximum = _binary(_larger)
equal = _binary(lambda builder, x, y: builder.uitofp(builder.fcmp_ordered("==", x, y), _FLOATS))


def _row(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    address = builder.gep(data, [builder.mul(index, index.type(LANES))])
    return builder.bitcast(address, _FLOATS.as_pointer())


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_row(context, builder, array, *values), align=4)

    return Vector()(array, types.intp), generate


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _row(context, builder, array, *values[:2]), align=4)

    return types.void(array, types.intp, vector), generate


def _products(builder: Any, block: Any, rows: Any, width: Any, out: Any, count: int, at_once: int) -> None:
    """Store `count` rows times the block, `at_once` lanes at a time. The arrays are addresses of floats."""
    kind = ir.VectorType(ir.FloatType(), at_once)

    def part(array: Any, index: Any, lane: int) -> Any:
        start = builder.add(builder.mul(index, width.type(LANES)), width.type(lane))
        return builder.bitcast(builder.gep(array, [start]), kind.as_pointer())

    starts = [builder.gep(rows, [builder.mul(width, width.type(k))]) for k in range(count)]
    for lane in range(0, LANES, at_once):
        sums = [cgutils.alloca_once_value(builder, ir.Constant(kind, None)) for _ in starts]
        with cgutils.for_range(builder, width) as loop:
            x = builder.load(part(block, loop.index, lane), align=4)
            for row, total in zip(starts, sums):
                weight = _broadcast(builder, builder.load(builder.gep(row, [loop.index])), kind)
                builder.store(_call(builder, "fmuladd", weight, x, builder.load(total)), total)
        for k, total in enumerate(sums):
            builder.store(builder.load(total), part(out, width.type(k), lane), align=4)


@intrinsic
def multiply(typing: Any, rows: Any, block: Any, out: Any) -> Any:
    """`out[: len(rows)] = rows @ block`, for at most ROWS_AT_ONCE rows.

    This is where scoring spends its time, so each count has a loop of its own, whose sums stay in registers.
    Without AVX-512, more than two rows' sums fit them only half at a time.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        rows, block, out = (
            context.make_array(kind)(context, builder, value) for kind, value in zip(signature.args, values)
        )
        length, width = cgutils.unpack_tuple(builder, rows.shape)
        is_wide = "+avx512f" in context.codegen().magic_tuple()[2]
        for count in range(1, ROWS_AT_ONCE + 1):
            at_once = LANES if is_wide or count <= 2 else LANES // 2
            with builder.if_then(builder.icmp_signed("==", length, length.type(count))):
                _products(builder, block.data, rows.data, width, out.data, count, at_once)

    return types.void(rows, block, out), generate


# This module is loaded in the middle of a compilation, which has already looked for new definitions.
cpu_target.typing_context.refresh()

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

from dtk.infer.scorer import LANES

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


def _broadcast(builder: Any, number: Any) -> Any:
    one = builder.insert_element(ir.Constant(_FLOATS, None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(one, one, ir.Constant(_INTS, None))


def _call(builder: Any, name: str, *vectors: Any) -> Any:
    kind = ir.FunctionType(_FLOATS, [_FLOATS] * len(vectors))
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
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


@intrinsic
def four_products(typing: Any, blocks: Any, block: Any, rows: Any, first: Any, end: Any) -> Any:
    """`rows[first + k] @ blocks[block]` for k from 0 to 3; for a row at or past `end`, a huge negative.

    This is where scoring spends its time, so the sums stay in registers: four at once where they fit.
    """
    result = types.UniTuple(Vector(), 4)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        all_blocks, block, matrix, first, end = values
        matrix = context.make_array(rows)(context, builder, matrix)
        width = builder.extract_value(matrix.shape, 1)
        at_once = 4 if "+avx512f" in context.codegen().magic_tuple()[2] else 2
        sums = []
        for group in range(0, 4, at_once):
            running = []
            for k in range(group, group + at_once):
                row = builder.add(first, first.type(k))
                present = builder.icmp_signed("<", row, end)
                initial = builder.select(present, _constant(0.0), _constant(-1e35))
                start = builder.mul(builder.select(present, row, first), width)
                running.append(
                    (builder.gep(matrix.data, [start]), cgutils.alloca_once_value(builder, initial))
                )
            is_needed = builder.icmp_signed("<", builder.add(first, first.type(group)), end)
            with cgutils.for_range(builder, builder.select(is_needed, width, width.type(0))) as loop:
                index = builder.add(builder.mul(block, width), loop.index)
                x = builder.load(_row(context, builder, blocks, all_blocks, index), align=4)
                for parameters, total in running:
                    weight = _broadcast(builder, builder.load(builder.gep(parameters, [loop.index])))
                    builder.store(_call(builder, "fmuladd", weight, x, builder.load(total)), total)
            sums += [builder.load(total) for _, total in running]
        return context.make_tuple(builder, result, sums)

    return result(blocks, types.intp, rows, types.intp, types.intp), generate


# This module is loaded in the middle of a compilation, which has already looked for new definitions.
cpu_target.typing_context.refresh()

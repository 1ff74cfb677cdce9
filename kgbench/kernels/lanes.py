# mypy: ignore-errors
"""Sixteen floats as one numba value, which LLVM maps to the processor's vector registers.

The scoring kernels keep several running sums in registers while they loop over something else. numba's automatic
vectoriser cannot arrange that. Matrices must be C-contiguous float32, with a width that `pad_width` has rounded up.
"""

import math
import operator

import torch
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_jitable, register_model

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_ZERO = ir.Constant(_VECTOR, None)


def pad_width(matrix: torch.Tensor, multiple: int = LANES) -> torch.Tensor:
    """Append zero columns up to a multiple."""
    missing = -matrix.shape[-1] % multiple
    return torch.nn.functional.pad(matrix, (0, missing)) if missing else matrix


def pad_halves(matrix: torch.Tensor) -> torch.Tensor:
    """The same for the real parts and for the imaginary ones."""
    return pad_width(matrix.unflatten(1, (2, -1))).flatten(1) if matrix.shape[1] % (2 * LANES) else matrix


class _LanesType(types.Type):
    pass


_lanes = _LanesType("lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager, numba_type):
        super().__init__(manager, numba_type, _VECTOR)


def _address(context, builder, signature, arguments):
    matrix_type = signature.args[0]
    matrix = context.make_array(matrix_type)(context, builder, arguments[0])
    element = cgutils.get_item_pointer(context, builder, matrix_type, matrix, arguments[1:3], wraparound=False)
    return builder.bitcast(element, _VECTOR.as_pointer())


def _is_matrix(matrix):
    return isinstance(matrix, types.Array) and (matrix.dtype, matrix.ndim, matrix.layout) == (types.float32, 2, "C")


@intrinsic
def load(typing_context, matrix, row, column):
    """matrix[row, column : column + 16]"""

    def generate(context, builder, signature, arguments):
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return (_lanes(matrix, types.intp, types.intp), generate) if _is_matrix(matrix) else None


@intrinsic
def store(typing_context, matrix, row, column, value):
    """matrix[row, column : column + 16] = value"""

    def generate(context, builder, signature, arguments):
        builder.store(arguments[3], _address(context, builder, signature, arguments), align=4)

    return (types.void(matrix, types.intp, types.intp, _lanes), generate) if _is_matrix(matrix) else None


@intrinsic
def accumulate(typing_context, matrix, row, column, value):
    """matrix[row, column : column + 16] += value"""

    def generate(context, builder, signature, arguments):
        address = _address(context, builder, signature, arguments)
        builder.store(builder.fadd(builder.load(address, align=4), arguments[3], flags=["contract"]), address, align=4)

    return (types.void(matrix, types.intp, types.intp, _lanes), generate) if _is_matrix(matrix) else None


def _shuffle(builder, vector, sources):
    return builder.shuffle_vector(vector, vector, ir.Constant(_INTEGERS, sources))


@intrinsic
def splat(typing_context, number):
    """One number in every lane."""

    def generate(context, builder, signature, arguments):
        return _shuffle(builder, builder.insert_element(_ZERO, arguments[0], ir.IntType(32)(0)), [0] * LANES)

    return _lanes(types.float32), generate


@intrinsic
def total(typing_context, value):
    """The sum of the lanes, always in the same order."""

    def generate(context, builder, signature, arguments):
        vector = arguments[0]
        for distance in (8, 4, 2, 1):
            vector = builder.fadd(vector, _shuffle(builder, vector, [lane ^ distance for lane in range(LANES)]))
        return builder.extract_element(vector, ir.IntType(32)(0))

    return types.float32(_lanes), generate


def _from_llvm(name):
    @intrinsic
    def apply(typing_context, value):
        def generate(context, builder, signature, arguments):
            function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(_VECTOR, [_VECTOR]), name)
            return builder.call(function, arguments)

        return _lanes(_lanes), generate

    return apply


magnitude, sqrt = _from_llvm("llvm.fabs.v16f32"), _from_llvm("llvm.sqrt.v16f32")


@intrinsic
def equal(typing_context, left, right):
    """1 in the lanes where the two are equal, else 0."""

    def generate(context, builder, signature, arguments):
        return builder.select(builder.fcmp_ordered("==", *arguments), _constant(1.0), _ZERO)

    return _lanes(_lanes, _lanes), generate


@intrinsic
def relu(typing_context, value):
    """max(value, 0), keeping NaN."""

    def generate(context, builder, signature, arguments):
        return builder.select(builder.fcmp_ordered(">", _ZERO, arguments[0]), _ZERO, arguments[0])

    return _lanes(_lanes), generate


@intrinsic
def maximum(typing_context, left, right):
    """The larger in each lane, keeping a NaN on the left."""

    def generate(context, builder, signature, arguments):
        return builder.select(builder.fcmp_ordered("<", *arguments), arguments[1], arguments[0])

    return _lanes(_lanes, _lanes), generate


@intrinsic
def add_where_positive(typing_context, running, test, value):
    """running + value in the lanes where test > 0, else running."""

    def generate(context, builder, signature, arguments):
        running, test, value = arguments
        return builder.select(builder.fcmp_ordered(">", test, _ZERO), builder.fadd(running, value), running)

    return _lanes(_lanes, _lanes, _lanes), generate


def _constant(number):
    return ir.Constant(_VECTOR, [number] * LANES)


@intrinsic
def exp(typing_context, value):
    """e ** value to fp32 precision, for values clipped to ±87. NaN stays NaN."""

    def generate(context, builder, signature, arguments):
        def multiply_add(a, b, c):
            return builder.fadd(builder.fmul(a, b, flags=["contract"]), c, flags=["contract"])

        x = arguments[0]
        for comparison, bound in ((">", _constant(87.0)), ("<", _constant(-87.0))):
            x = builder.select(builder.fcmp_ordered(comparison, x, bound), bound, x)
        # e ** x = 2 ** n * e ** rest. Adding 1.5 * 2 ** 23 rounds, and leaves n + 127 in the low bits.
        rounder = _constant(1.5 * 2**23 + 127)
        shifted = multiply_add(x, _constant(math.log2(math.e)), rounder)
        n = builder.fsub(shifted, rounder)
        rest = multiply_add(n, _constant(0.693359375 - math.log(2)), multiply_add(n, _constant(-0.693359375), x))
        series = _constant(1 / 720)
        for power in range(5, -1, -1):
            series = multiply_add(series, rest, _constant(1 / math.factorial(power)))
        bits = builder.shl(builder.bitcast(shifted, _INTEGERS), ir.Constant(_INTEGERS, [23] * LANES))
        return builder.fmul(series, builder.bitcast(bits, _VECTOR))

    return _lanes(_lanes), generate


@register_jitable
def times_sign(value, test):
    zero = splat(0.0)
    return add_where_positive(add_where_positive(zero, test, value), zero - test, zero - value)


@register_jitable
def sigmoid(value):
    return splat(1.0) / (splat(1.0) + exp(splat(0.0) - value))


@register_jitable
def tanh(value):
    return splat(2.0) * sigmoid(value + value) - splat(1.0)


def _define(python_operators, instruction):
    @intrinsic
    def apply(typing_context, left, right):
        def generate(context, builder, signature, arguments):
            return getattr(builder, instruction)(*arguments, flags=["contract"])

        return _lanes(_lanes, _lanes), generate

    def implement(left, right):
        if left == _lanes and right == _lanes:
            return lambda left, right: apply(left, right)

    for python_operator in python_operators:
        overload(python_operator)(implement)


_define([operator.add, operator.iadd], "fadd")
_define([operator.sub], "fsub")
_define([operator.mul], "fmul")
_define([operator.truediv], "fdiv")

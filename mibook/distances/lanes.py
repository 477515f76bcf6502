"""SIMD vectors as values in compiled code, as wide as the target's registers allow.

The arithmetic here takes `Lanes` or plain numbers, and repeats a number in every lane. Loads and
stores take a position in a C-contiguous array, and check bounds only under NUMBA_BOUNDSCHECK=1.
Everything is portable LLVM IR, so the width affects speed alone.
"""

import math
import platform
from collections.abc import Callable
from copy import copy
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from ..runtime.jit import CHECKED, intrinsic


def _registers() -> tuple[int, int]:
    """The bytes in a vector register, and how many of them to hold per row of a register tile."""
    features = vars(numba.config)["CPU_FEATURES"]
    if features is None:
        features = numba.core.codegen.get_host_cpu_features()
    if "+avx512bw" in features:
        return 64, 4
    if "+avx2" in features:
        return 32, 2
    return 16, 4 if platform.machine().lower() in ("arm64", "aarch64") else 2


REGISTER_BYTES, REGISTERS = _registers()
WIDE = 4 * REGISTER_BYTES // 8
"""The lanes in a vector of 64-bit numbers. A vector of 32-bit numbers has twice as many."""

I32 = ir.IntType(32)


class Lanes(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


# Pieces of IR


def shuffle(builder: Any, first: Any, second: Any, order: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(I32, len(order))(list(order)))


def repeat(builder: Any, value: Any, count: int) -> Any:
    single = builder.insert_element(ir.VectorType(value.type, 1)(ir.Undefined), value, I32(0))
    return shuffle(builder, single, single, [0] * count)


def call(builder: Any, name: str, *values: Any, assume: tuple[str, ...] = ()) -> Any:
    """Call one of LLVM's floating-point intrinsics."""
    kind = values[0].type
    prefix = f"v{kind.count}" if isinstance(kind, ir.VectorType) else ""
    full_name = f"llvm.{name}.{prefix}{getattr(kind, 'element', kind).intrinsic_name}"
    signature = ir.FunctionType(kind, [kind] * len(values))
    function = cgutils.get_or_insert_function(builder.module, signature, full_name)
    return builder.call(function, values, fastmath=assume)


class Pointer:
    """A place in a flattened array, while code is being written."""

    def __init__(self, context: Any, builder: Any, array_type: Any, array: Any) -> None:
        self._context, self._builder = context, builder
        self._array = context.make_array(array_type)(context, builder, array)
        self.element = self._array.data.type.pointee
        self._address, self._position = self._array.data, self._array.nitems.type(0)

    def __add__(self, steps: Any) -> "Pointer":
        steps = self._position.type(steps) if isinstance(steps, int) else steps
        moved = copy(self)
        moved._address = self._builder.gep(self._address, [steps])
        moved._position = self._builder.add(self._position, steps)
        return moved

    def _as(self, kind: Any) -> Any:
        for lane in (0, getattr(kind, "count", 1) - 1) if CHECKED else ():
            position = (self + lane)._position
            cgutils.do_boundscheck(self._context, self._builder, position, self._array.nitems)
        return self._builder.bitcast(self._address, kind.as_pointer())

    def read(self, count: int | None = None) -> Any:
        """A vector of `count` numbers, or one plain number."""
        kind = ir.VectorType(self.element, count) if count else self.element
        return self._builder.load(self._as(kind), align=1)

    def write(self, value: Any) -> None:
        self._builder.store(value, self._as(value.type), align=1)


# Memory


@intrinsic
def load(_: Any, array: Any, position: Any) -> Any:
    lanes = Lanes(array.dtype, WIDE * 64 // array.dtype.bitwidth)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return (Pointer(context, builder, array, args[0]) + args[1]).read(lanes.count)

    return lanes(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, position: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        (Pointer(context, builder, array, args[0]) + args[1]).write(args[2])

    return types.void(array, types.intp, lanes), emit


def _transpose(builder: Any, rows: list[Any], unit: int) -> list[Any]:
    """Transpose each square of cells, `unit` lanes long, by interleaving rows again and again."""
    count, half = rows[0].type.count, len(rows) // 2
    lanes = np.arange(2 * count).reshape(2, -1, 2, half, unit) if half else np.empty(0)
    for _ in range(half.bit_length()):
        orders = lanes.transpose(2, 1, 3, 0, 4).reshape(2, count).tolist()
        rows = [shuffle(builder, rows[i], rows[i + half], o) for i in range(half) for o in orders]
    return rows


@intrinsic
def flip_square(_: Any, source: Any, at: Any, step: Any, target: Any, to: Any, stride: Any) -> Any:
    """Transpose a square whose side is one register. `step` and `stride` are the row lengths."""
    side = REGISTER_BYTES * 8 // source.dtype.bitwidth
    group = 128 // source.dtype.bitwidth

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        def row(first: Any, length: Any, index: int) -> Any:
            return builder.add(first, builder.mul(length, length.type(index)))

        old = Pointer(context, builder, source, args[0])
        new = Pointer(context, builder, target, args[3])
        rows = [(old + row(args[1], args[2], i)).read(side) for i in range(side)]
        # Shuffles within 128 bits are cheap: transpose those squares first, then move them whole.
        for i in range(0, side, group):
            rows[i : i + group] = _transpose(builder, rows[i : i + group], 1)
        for i in range(group):
            rows[i::group] = _transpose(builder, rows[i::group], group)
        for i, values in enumerate(rows):
            (new + row(args[4], args[5], i)).write(values)

    index = types.intp
    return types.void(source, index, index, target, index, index), emit


# Arithmetic


def _lanewise(operation: Callable[..., Any], *given: Any, dtype: Any = None) -> Any:
    """The signature and code of an operation on lanes. Numbers take the lanes' type."""
    like = next((each for each in reversed(given) if isinstance(each, Lanes)), None)
    number = like.dtype if like else types.float64

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = [
            repeat(builder, value, like.count) if like and not isinstance(kind, Lanes) else value
            for kind, value in zip(signature.args, args, strict=True)
        ]
        return operation(builder, *values)

    result = Lanes(dtype or number, like.count) if like else number
    return result(*(each if isinstance(each, Lanes) else number for each in given)), emit


@intrinsic
def full(_: Any, value: Any) -> Any:
    """One float64 number in every lane."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return repeat(builder, args[0], WIDE)

    return Lanes(types.float64, WIDE)(types.float64), emit


@intrinsic
def add(_: Any, a: Any, b: Any) -> Any:
    return _lanewise(ir.IRBuilder.fadd, a, b)


@intrinsic
def subtract(_: Any, a: Any, b: Any) -> Any:
    return _lanewise(ir.IRBuilder.fsub, a, b)


@intrinsic
def divide(_: Any, a: Any, b: Any) -> Any:
    return _lanewise(ir.IRBuilder.fdiv, a, b)


@intrinsic
def multiply(_: Any, a: Any, b: Any) -> Any:
    return _lanewise(ir.IRBuilder.fmul, a, b)


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a × b + c, rounded once where the processor can."""
    return _lanewise(lambda builder, *values: call(builder, "fmuladd", *values), a, b, c)


@intrinsic
def magnitude(_: Any, a: Any) -> Any:
    return _lanewise(lambda builder, value: call(builder, "fabs", value), a)


@intrinsic
def root(_: Any, a: Any) -> Any:
    return _lanewise(lambda builder, value: call(builder, "sqrt", value), a)


def lesser(builder: Any, a: Any, b: Any) -> Any:
    # LLVM would turn a comparison and a choice before a store into a masked store, which is slow.
    return call(builder, "minnum", a, b, assume=("nnan", "nsz"))


@intrinsic
def smaller(_: Any, a: Any, b: Any) -> Any:
    return _lanewise(lesser, a, b)


@intrinsic
def larger(_: Any, a: Any, b: Any) -> Any:
    return _lanewise(lambda ir_, x, y: call(ir_, "maxnum", x, y, assume=("nnan", "nsz")), a, b)


@intrinsic
def less(_: Any, a: Any, b: Any) -> Any:
    return _lanewise(lambda ir_, x, y: ir_.fcmp_ordered("<", x, y), a, b, dtype=types.boolean)


@intrinsic
def where(_: Any, mask: Any, a: Any, b: Any) -> Any:
    return _lanewise(ir.IRBuilder.select, mask, a, b)


def _decay(builder: Any, x: Any) -> Any:
    """exp(x) = 2ⁿ exp(r), with x = n ln 2 + r and the Taylor series of exp(r)."""
    whole = ir.VectorType(ir.IntType(64), x.type.count)
    rounder = x.type(1.5 * 2**52 + 1023)  # Leaves n, with the exponent's bias, in the low bits.
    shifted = call(builder, "fmuladd", x, x.type(1 / math.log(2)), rounder)
    r = call(builder, "fmuladd", builder.fsub(shifted, rounder), x.type(-math.log(2)), x)
    series = x.type(1 / math.factorial(12))
    for power in reversed(range(12)):
        series = call(builder, "fmuladd", series, r, x.type(1 / math.factorial(power)))
    two_to_n = builder.bitcast(builder.shl(builder.bitcast(shifted, whole), whole(52)), x.type)
    vanishes = builder.fcmp_ordered("<", x, x.type(-700.0))
    return builder.select(vanishes, x.type(0.0), builder.fmul(series, two_to_n))


@intrinsic
def decay(_: Any, a: Any) -> Any:
    """exp(a) for a ≤ 0, to within 4e-16, and exactly 1 at 0."""
    return _lanewise(_decay, a)


# From lanes to numbers


@intrinsic
def least(_: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        left = args[0]
        while half := left.type.count // 2:
            halves = (shuffle(builder, left, left, range(i, i + half)) for i in (0, half))
            left = lesser(builder, *halves)
        return builder.extract_element(left, I32(0))

    return lanes.dtype(lanes), emit


@intrinsic
def bits(_: Any, mask: Any) -> Any:
    """A mask as an integer, with the first lane in the lowest bit."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(mask.count)), ir.IntType(64))

    return types.int64(mask), emit


@intrinsic
def lowest_bit(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.true_bit)

    return types.int64(types.int64), emit

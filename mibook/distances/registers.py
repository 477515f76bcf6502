"""The innermost loop: 6 instances against one panel of instances, summed in registers.

A panel holds feature after feature, each as one vector with a lane per instance.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from ..runtime.jit import inlined, intrinsic
from .lanes import I32, REGISTER_BYTES, REGISTERS, WIDE, Pointer, call, lesser, repeat, shuffle

HEIGHT, PANEL = 6, REGISTERS * REGISTER_BYTES // 8
"""The rows and the float64 columns of a register tile."""
STRANDS = 8


def _register_tile(step: Callable[..., Any], *, lanes: int = PANEL, least: bool = False) -> Any:
    """Make `sums(rows, first, last, length, panel, features, tile, stride, keep)`.

    It folds `step` over `range(*features)` for the rows from `first` on, which are `length` long;
    past `last`, that row is repeated. `panel`, which is as wide as `lanes` float64, and `tile` are
    pairs of an array and a position. The sums replace the tile's values or, with `keep`, are
    added to them.

    With `least`, the tile keeps the smaller of each value and sum, and so does a line for the least
    of each column. `tile` then has four parts, the last two for that line.
    """

    @intrinsic
    def sums(
        _: Any,
        rows: Any,
        first: Any,
        last: Any,
        length: Any,
        panel: Any,
        features: Any,
        tile: Any,
        stride: Any,
        keep: Any,
    ) -> Any:
        width = lanes * 64 // rows.dtype.bitwidth
        count = REGISTER_BYTES * 8 // rows.dtype.bitwidth

        def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
            def address(kinds: Any, parts: Any, at: int = 0) -> Any:
                array, position = cgutils.unpack_tuple(builder, parts)[at : at + 2]
                return Pointer(context, builder, kinds[at], array) + position

            index = args[1].type
            data = Pointer(context, builder, rows, args[0])
            columns, out = address(panel, args[4]), address(tile, args[6])
            vector = ir.VectorType(data.element, count)
            starts, cells = [], {}
            for i in range(HEIGHT):
                row = builder.add(args[1], index(i))
                row = builder.select(builder.icmp_signed("<", row, args[2]), row, args[2])
                starts.append(data + builder.mul(row, args[3]))
                for j in range(REGISTERS):
                    cells[i, j] = cgutils.alloca_once_value(builder, vector(None))

            steps = cgutils.unpack_tuple(builder, args[5])
            with cgutils.for_range_slice(builder, *steps) as (k, _):
                line = columns + builder.mul(k, index(width))
                theirs = [(line + j * count).read(count) for j in range(REGISTERS)]
                for i, start in enumerate(starts):
                    ours = repeat(builder, (start + k).read(), count)
                    for j, other in enumerate(theirs):
                        cell = cells[i, j]
                        builder.store(step(builder, ours, other, builder.load(cell)), cell)

            places = {(i, j): out + builder.mul(args[7], index(i)) + j * count for i, j in cells}
            plus = builder.add if vector.element == I32 else builder.fadd
            with builder.if_then(args[8]):
                for key, cell in cells.items():
                    builder.store(plus(places[key].read(count), builder.load(cell)), cell)
            for key, cell in cells.items():
                value = builder.load(cell)
                places[key].write(
                    lesser(builder, value, places[key].read(count)) if least else value
                )
            for j in range(REGISTERS if least else 0):
                line = address(tile, args[6], 2) + j * count
                values = [builder.load(cells[i, j]) for i in range(HEIGHT)]
                line.write(reduce(partial(lesser, builder), values, line.read(count)))

        index, triple = types.intp, types.UniTuple(types.intp, 3)
        return types.void(rows, index, index, index, panel, triple, tile, index, types.bool_), emit

    return sums


def _add_square(builder: Any, a: Any, b: Any, so_far: Any) -> Any:
    gap = builder.fsub(b, a)
    return call(builder, "fmuladd", gap, gap, so_far)


def _add_gap(builder: Any, a: Any, b: Any, so_far: Any) -> Any:
    return builder.fadd(so_far, call(builder, "fabs", builder.fsub(b, a)))


def _add_product(builder: Any, a: Any, b: Any, so_far: Any) -> Any:
    return call(builder, "fmuladd", a, b, so_far)


def _add_code_products(builder: Any, a: Any, b: Any, so_far: Any) -> Any:
    """Each 32-bit lane holds two 16-bit codes. x86 has one instruction for all of this."""
    count = 2 * a.type.count
    halves, wholes = ir.VectorType(ir.IntType(16), count), ir.VectorType(I32, count)
    products = builder.mul(*(builder.sext(builder.bitcast(x, halves), wholes) for x in (a, b)))
    even, odd = (shuffle(builder, products, products, range(i, count, 2)) for i in (0, 1))
    return builder.add(so_far, builder.add(even, odd))


sum_squares = _register_tile(_add_square)
sum_gaps = _register_tile(_add_gap)
_wide_squares = _register_tile(_add_square, lanes=WIDE)
least_squares = _register_tile(_add_square, lanes=WIDE, least=True)
_wide_gaps = _register_tile(_add_gap, lanes=WIDE)
sum_products = _register_tile(_add_product)
sum_code_products = _register_tile(_add_code_products)


@inlined
def to_lanes(points: Any, start: int, end: int, panel: Any, gaps: bool, out: Any) -> None:
    """A vector of Σ(a − b)², or Σ|a − b|, from each of these rows to a panel one vector wide.

    `out` needs room for whole register tiles.
    """
    d = points.shape[1]
    for i in range(start, end, HEIGHT):
        for j in range(0, WIDE, PANEL):
            part, tile = (panel[0], panel[1] + j), (out, (i - start) * WIDE + j)
            if gaps:
                _wide_gaps(points, i, end - 1, d, part, (0, d, 1), tile, WIDE, False)
            else:
                _wide_squares(points, i, end - 1, d, part, (0, d, 1), tile, WIDE, False)


@intrinsic
def squared_distances(_: Any, a: Any, ours: Any, b: Any, theirs: Any, split: Any, d: Any) -> Any:
    """Between the instances that start at two tuples of positions; several at once hide latency.

    The features before `split` are summed in interleaved strands, and the rest in one more.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def starts(kind: Any, array: Any, positions: Any) -> list[Any]:
            data = Pointer(context, builder, kind, array)
            return [data + at for at in cgutils.unpack_tuple(builder, positions)]

        pairs = list(zip(starts(a, *args[:2]), starts(b, *args[2:4]), strict=True))
        index, totals = args[4].type, [ir.DoubleType()(0.0)] * len(pairs)
        for start, stop, count in (index(0), args[4], STRANDS), (args[4], args[5], 1):
            zeros = ir.VectorType(ir.DoubleType(), count)(None)
            cells = [cgutils.alloca_once_value(builder, zeros) for _ in pairs]
            with cgutils.for_range_slice(builder, start, stop, index(count)) as (k, _):
                for pair, cell in zip(pairs, cells, strict=True):
                    x, y = ((data + k).read(count) for data in pair)
                    builder.store(_add_square(builder, x, y, builder.load(cell)), cell)
            for lane in range(count):
                parts = [builder.extract_element(builder.load(cell), I32(lane)) for cell in cells]
                totals = list(map(builder.fadd, totals, parts))
        return context.make_tuple(builder, signature.return_type, totals)

    positions, results = (types.UniTuple(kind, len(ours)) for kind in (types.intp, types.float64))
    return results(a, positions, b, positions, types.intp, types.intp), emit


@intrinsic
def coded_distances(_: Any, products: Any, norms: Any, norm: Any) -> Any:
    """√(‖a‖² + ‖b‖² − 2a·b) in float32. The square is below 2³², so wrapping round is harmless."""
    result = type(products)(types.float32, products.count)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        both = builder.add(args[1], repeat(builder, args[2], products.count))
        squares = builder.sub(both, builder.add(args[0], args[0]))
        return call(builder, "sqrt", builder.uitofp(squares, context.get_value_type(result)))

    return result(products, norms, types.int32), emit

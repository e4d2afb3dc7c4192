"""The inner loops of quantised layers, in vector registers.

`table` is flat, with SHORT_LANES to a row. `rows` is int32, and the other arrays int16. Sums
saturate.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from tron_env._jit.intrinsics import checked_data, splat

SHORT_LANES = 64
_INT = ir.IntType(64)
_ROW = ir.VectorType(ir.IntType(16), SHORT_LANES)
_WIDE_ROW = ir.VectorType(ir.IntType(32), SHORT_LANES)


def _sum_of(term: Callable[[Any, Callable[[Any], Any], Any, Any], Any]) -> Callable[..., Any]:
    """For `(out, table, items, count)`: add up `term(builder, load_row, k, items[k])`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def data(argument: int, first: Any, count: int) -> Any:
            kind = signature.args[argument]
            return checked_data(context, builder, kind, args[argument], first, _INT(count))

        def row(argument: int, index: Any) -> Any:
            first = builder.mul(index, _INT(SHORT_LANES))
            return builder.bitcast(data(argument, first, SHORT_LANES), _ROW.as_pointer())

        add = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(_ROW, [_ROW] * 2), f"llvm.sadd.sat.v{SHORT_LANES}i16"
        )
        total = cgutils.alloca_once_value(builder, _ROW(None))
        with cgutils.for_range(builder, args[3]) as loop:
            item = builder.load(data(2, loop.index, 1))
            value = term(builder, lambda k: builder.load(row(1, k), align=2), loop.index, item)
            builder.store(builder.call(add, [builder.load(total), value]), total)
        builder.store(builder.load(total), row(0, _INT(0)), align=2)
        return context.get_dummy_value()

    return emit


@intrinsic
def add_rows(typer: Any, out: Any, table: Any, rows: Any, count: Any) -> Any:
    """`out[:SHORT_LANES] = sum(table[rows[k]] for k in range(count))`."""

    def term(builder: Any, load_row: Any, k: Any, row: Any) -> Any:
        return load_row(builder.sext(row, _INT))

    return types.none(out, table, rows, types.int64), _sum_of(term)


@intrinsic
def add_products(typer: Any, out: Any, table: Any, factors: Any, count: Any) -> Any:
    """`out[:SHORT_LANES] = sum(factors[k] * table[k] >> 16 for k in range(count))`."""

    def term(builder: Any, load_row: Any, k: Any, factor: Any) -> Any:
        wide = (builder.sext(one, _WIDE_ROW) for one in (load_row(k), splat(builder, _ROW, factor)))
        return builder.trunc(builder.lshr(builder.mul(*wide), _WIDE_ROW([16] * SHORT_LANES)), _ROW)

    return types.none(out, table, factors, types.int64), _sum_of(term)

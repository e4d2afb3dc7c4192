"""The inner loop of a dense layer, in vector registers."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from tron_env._jit.intrinsics import checked_data, splat

LANES = 32
_INT = ir.IntType(64)
_ROW = ir.VectorType(ir.FloatType(), LANES)


@intrinsic
def sum_rows(typer: Any, out: Any, table: Any, rows: Any, factors: Any, count: Any) -> Any:
    """`out[:LANES] = sum(factors[k] * table[rows[k]] for k in range(count))`.

    `table` is flat, with LANES to a row. `rows` is int32, and the other arrays float32.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def data(argument: int, first: Any, count: Any) -> Any:
            return checked_data(
                context, builder, signature.args[argument], args[argument], first, count
            )

        def row(argument: int, first: Any) -> Any:
            return builder.bitcast(data(argument, first, _INT(LANES)), _ROW.as_pointer())

        multiply_add = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(_ROW, [_ROW] * 3), f"llvm.fmuladd.v{LANES}f32"
        )
        total = cgutils.alloca_once_value(builder, _ROW(None))
        with cgutils.for_range(builder, args[4]) as loop:
            index, factor = (builder.load(data(k, loop.index, _INT(1))) for k in (2, 3))
            first = builder.mul(builder.sext(index, _INT), _INT(LANES))
            weights = builder.load(row(1, first), align=4)
            terms = [splat(builder, _ROW, factor), weights, builder.load(total)]
            builder.store(builder.call(multiply_add, terms), total)
        builder.store(builder.load(total), row(0, _INT(0)), align=4)
        return context.get_dummy_value()

    return types.none(out, table, rows, factors, types.int64), emit

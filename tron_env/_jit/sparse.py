"""The inner loop of a quantised layer with one-hot inputs, in vector registers."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from tron_env._jit.intrinsics import checked_data

SHORT_LANES = 64
_INT = ir.IntType(64)
_ROW = ir.VectorType(ir.IntType(16), SHORT_LANES)


@intrinsic
def add_rows(typer: Any, out: Any, table: Any, rows: Any, count: Any) -> Any:
    """`out[:SHORT_LANES] = sum(table[rows[k]] for k in range(count))`, with saturation.

    `table` is flat, with SHORT_LANES to a row. `rows` is int32, and the other arrays int16.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def data(argument: int, first: Any, count: int) -> Any:
            kind = signature.args[argument]
            return checked_data(context, builder, kind, args[argument], first, _INT(count))

        def row(argument: int, first: Any) -> Any:
            return builder.bitcast(data(argument, first, SHORT_LANES), _ROW.as_pointer())

        add = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(_ROW, [_ROW] * 2), f"llvm.sadd.sat.v{SHORT_LANES}i16"
        )
        total = cgutils.alloca_once_value(builder, _ROW(None))
        with cgutils.for_range(builder, args[3]) as loop:
            index = builder.sext(builder.load(data(2, loop.index, 1)), _INT)
            weights = builder.load(row(1, builder.mul(index, _INT(SHORT_LANES))), align=2)
            builder.store(builder.call(add, [builder.load(total), weights]), total)
        builder.store(builder.load(total), row(0, _INT(0)), align=2)
        return context.get_dummy_value()

    return types.none(out, table, rows, types.int64), emit

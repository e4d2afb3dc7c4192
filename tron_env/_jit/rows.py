"""The inner loop of a dense layer, in vector registers."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 32
_ROW = ir.VectorType(ir.FloatType(), LANES)
_INDICES = ir.VectorType(ir.IntType(32), LANES)


@intrinsic
def sum_rows(typer: Any, out: Any, table: Any, rows: Any, factors: Any, count: Any) -> Any:
    """`out[:LANES] = sum(factors[k] * table[rows[k]] for k in range(count))`, unchecked.

    `table` is flat, with LANES to a row. `rows` is int32, and the other arrays float32.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        target, first, indices, scales = (
            context.make_array(kind)(context, builder, value).data
            for kind, value in zip(signature.args[:4], args, strict=False)
        )
        multiply_add = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(_ROW, [_ROW] * 3), f"llvm.fmuladd.v{LANES}f32"
        )
        total, first = cgutils.alloca_once_value(builder, _ROW(None)), as_rows(builder, first)
        with cgutils.for_range(builder, args[4]) as loop:
            index, factor = (builder.load(builder.gep(a, [loop.index])) for a in (indices, scales))
            one = builder.insert_element(_ROW(None), factor, _INDICES.element(0))
            terms = [
                builder.shuffle_vector(one, one, _INDICES(None)),
                builder.load(builder.gep(first, [index]), align=4),
                builder.load(total),
            ]
            builder.store(builder.call(multiply_add, terms), total)
        builder.store(builder.load(total), as_rows(builder, target), align=4)
        return context.get_dummy_value()

    def as_rows(builder: Any, pointer: Any) -> Any:
        return builder.bitcast(pointer, _ROW.as_pointer())

    return types.none(out, table, rows, factors, types.int64), emit

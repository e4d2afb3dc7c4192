"""Small operations for kernels that numba lacks, written as LLVM instructions."""

import sys
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from tron_env._jit.compat import struct_value

_INT = ir.IntType(64)
_LARGE_BYTES = 1024
_LANES = 16


def stack_slot(builder: Any, kind: Any) -> Any:
    """Uninitialised stack memory that lasts until the calling kernel returns."""
    with builder.goto_entry_block():
        slot = builder.alloca(kind)
        slot.align = 32
    return slot


def splat(builder: Any, vector_type: Any, item: Any) -> Any:
    """A vector with `item` in every lane."""
    index = ir.IntType(32)
    first = builder.insert_element(vector_type(None), item, index(0))
    return builder.shuffle_vector(first, first, ir.VectorType(index, vector_type.count)(None))


def stub(name: str, module: str) -> Callable[[Any], Any]:
    """A Python function to stand for an operation that exists only in compiled code."""

    def function(value: Any) -> Any:
        raise NotImplementedError(f"{name} works only in compiled code")

    function.__name__ = function.__qualname__ = name
    function.__module__ = module
    return function


def checked_data(context: Any, builder: Any, kind: Any, array: Any, first: Any, count: Any) -> Any:
    """The address of `array[first]`, for an intrinsic that touches `count` items from there.

    The range is checked under NUMBA_BOUNDSCHECK.
    """
    fields = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        for index in (first, builder.add(first, builder.sub(count, _INT(1)))):
            cgutils.do_boundscheck(context, builder, index, fields.nitems)
    return builder.gep(fields.data, [first])


@intrinsic
def prefetch(typer: Any, array: Any, index: Any) -> Any:
    """Prefetch `array[index]` into the CPU cache."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = checked_data(context, builder, array, args[0], args[1], _INT(1))
        flag = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        hints = flag(0), flag(3), flag(1)  # for reading, high locality, data cache
        builder.call(function, [builder.bitcast(address, kind.args[0]), *hints])
        return context.get_dummy_value()

    return types.none(array, types.int64), emit


@intrinsic
def _widen(typer: Any, value: Any) -> Any:
    if not isinstance(value, types.Integer | types.Boolean):
        return None
    return types.int64(types.int64), lambda context, builder, signature, args: args[0]


# A narrow integer as int64, so that numba compiles one version of whatever receives it.
widen: Callable[[Any], int] = _widen


@intrinsic
def popcount(typer: Any, value: Any) -> Any:
    """The number of set bits."""
    return types.int64(types.int64), lambda context, builder, sig, args: builder.ctpop(args[0])


@intrinsic
def lowest_bit(typer: Any, value: Any) -> Any:
    """The index of the lowest set bit, or 64 for zero."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.false_bit)

    return types.int64(types.int64), emit


@intrinsic(prefer_literal=True)
def scratch(typer: Any, length: Any, dtype: Any) -> Any:
    """`scratch(64, np.int16)`: an uninitialised array on the stack. Never return it."""
    if not isinstance(length, types.IntegerLiteral):
        return None
    result = types.Array(dtype.dtype, 1, "C")

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        item = context.get_data_type(result.dtype)
        size = context.get_constant(types.intp, context.get_abi_sizeof(item))
        attributes = builder.function.attributes
        if size.constant * length.literal_value > _LARGE_BYTES and "alwaysinline" not in attributes:
            attributes.add("noinline")  # Inlined, it would enlarge a recursive caller's frames.
        slot = stack_slot(builder, ir.ArrayType(item, length.literal_value))
        array = context.make_array(result)(context, builder)
        shape = [context.get_constant(types.intp, length.literal_value)]
        data = builder.bitcast(slot, item.as_pointer())
        populate_array(array, data=data, shape=shape, strides=[size], itemsize=size, meminfo=None)
        return struct_value(array)

    return result(length, dtype), emit


@intrinsic
def as_records(typer: Any, words: Any, like: Any) -> Any:
    """An int64 array as one of records of the type of `like`: as many as fit."""
    result = types.Array(like, 1, "C")

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        source = context.make_array(words)(context, builder, args[0])
        array, size = context.make_array(result)(context, builder), _INT(like.size)
        shape = [builder.udiv(builder.mul(source.nitems, source.itemsize), size)]
        data = builder.bitcast(source.data, context.get_data_type(like).as_pointer())
        populate_array(array, data=data, shape=shape, strides=[size], itemsize=size, meminfo=None)
        return struct_value(array)

    return result(words, like), emit


@intrinsic
def assign(typer: Any, target: Any, source: Any) -> Any:
    """Overwrite one record with another of the same type."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        cgutils.raw_memcpy(builder, args[0], args[1], _INT(1), target.size)
        return context.get_dummy_value()

    return (types.none(target, source), emit) if target == source else None


@intrinsic
def clone(typer: Any, source: Any) -> Any:
    """A copy of a record on the stack. Never return it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        slot = stack_slot(builder, context.get_data_type(source))
        cgutils.raw_memcpy(builder, slot, args[0], _INT(1), source.size)
        return slot

    return source(source), emit


@intrinsic
def unpack(typer: Any, out: Any, index: Any, bits: Any) -> Any:
    """Write the 16 low bits as zeros and ones to `out[index : index + 16]`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        low = builder.trunc(args[2], ir.IntType(_LANES))
        flags = builder.bitcast(low, ir.VectorType(ir.IntType(1), _LANES))
        vector = ir.VectorType(context.get_data_type(out.dtype), _LANES)
        convert = builder.uitofp if isinstance(out.dtype, types.Float) else builder.zext
        target = checked_data(context, builder, out, args[0], args[1], _INT(_LANES))
        builder.store(convert(flags, vector), builder.bitcast(target, vector.as_pointer()), align=1)
        return context.get_dummy_value()

    return types.none(out, types.int64, types.int64), emit


@intrinsic
def column(typer: Any, rows: Any, bit: Any) -> Any:
    """Bit k of the result is that `bit` of `rows[k]`, for 16 rows of int16."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(ir.IntType(16), _LANES)
        data = checked_data(context, builder, rows, args[0], _INT(0), _INT(_LANES))
        loaded = builder.load(builder.bitcast(data, vector.as_pointer()), align=2)
        shift = builder.trunc(builder.sub(_INT(15), args[1]), vector.element)
        shifts = splat(builder, vector, shift)
        signs = builder.icmp_signed("<", builder.shl(loaded, shifts), vector(None))
        return builder.zext(builder.bitcast(signs, vector.element), _INT)

    return (types.int64(rows, types.int64), emit) if rows.dtype == types.int16 else None


@intrinsic
def now(typer: Any) -> Any:
    """`time.perf_counter()`, without the GIL."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if sys.version_info >= (3, 13):
            result = stack_slot(builder, _INT)
            _call_c(builder, "PyTime_PerfCounterRaw", ir.IntType(32), result)
            nanoseconds = builder.load(result)
        else:
            nanoseconds = _call_c(builder, "_PyTime_GetPerfCounter", _INT)
        return builder.fdiv(builder.sitofp(nanoseconds, ir.DoubleType()), ir.DoubleType()(1e9))

    return types.float64(), emit


@intrinsic
def check_signals(typer: Any) -> Any:
    """Take the GIL and run signal handlers, so Ctrl-C ends a kernel of the main thread here."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        api = context.get_python_api(builder)
        gil = api.gil_ensure()
        status = _call_c(builder, "PyErr_CheckSignals", ir.IntType(32))
        api.gil_release(gil)
        with cgutils.if_unlikely(builder, cgutils.is_not_null(builder, status)):
            context.call_conv.return_exc(builder)
        return context.get_dummy_value()

    return types.none(), emit


def _call_c(builder: Any, name: str, result: Any, *args: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)

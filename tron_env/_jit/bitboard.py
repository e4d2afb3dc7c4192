"""`Bitboard`: a set of grid cells that kernels hold in vector registers.

A record keeps such a set in a field made by `field`: one integer for each row, with cell (x, y) in
bit x. Kernels `load` it as a value that has `&`, `|`, `^`, `~`, truth and the functions below.

Rows are interleaved across 256-bit registers, so the row above nearly always has the same lane in
the previous register, and a vertical shift costs one shuffle however tall the board is. Memory has
the same layout, which only this module knows.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from tron_env._jit.decorators import Array, inline
from tron_env._jit.intrinsics import checked_data, splat, stack_slot, stub

Bitboard: TypeAlias = Any
SIZES = (16, 32, 64)
MAX_WORDS = 64
_INDEX, _WORD = ir.IntType(32), ir.IntType(64)
_WORDS = ir.VectorType(_WORD, 4)
_, _CPU, _FEATURES = cpu_target.target_context.codegen().magic_tuple()
# On these Intel cores, LLVM's shuffle of 16-bit lanes is slower than two shifts of 64-bit ones.
_PREFER_FUNNEL_SHIFTS = "+avx512vbmi2" in _FEATURES and not _CPU.startswith("znver")


def field(size: int) -> tuple[str, int]:
    """The record field for a set of cells on a board of up to `size` x `size`."""
    return f"i{size // 8}", size


def _rows_in_memory(size: int) -> Array:
    return np.arange(size).reshape(256 // size, -1).T.ravel()


def from_grid(grid: Array, size: int, outside: bool = False) -> Array:
    """A field's value from booleans [H, W]. Cells beyond them are `outside`."""
    full = np.full((size, size), outside)
    full[: grid.shape[0], : grid.shape[1]] = grid
    packed = np.packbits(full[_rows_in_memory(size)], axis=1, bitorder="little")
    return packed.view(f"<i{size // 8}")[:, 0]


def to_grid(rows: Array, height: int, width: int) -> Array:
    """The inverse of `from_grid`."""
    ordered = rows[np.argsort(_rows_in_memory(len(rows)))].astype(rows.dtype.newbyteorder("<"))
    cells = np.unpackbits(ordered[:, None].view(np.uint8), axis=1, bitorder="little")
    return cells[:height, :width].astype(bool)


@inline
def slot(rows: Array, y: int) -> int:
    """The index of row y in a field. Rows out of range wrap around."""
    lanes = 256 // len(rows)
    registers = len(rows) // lanes
    return (y & (registers - 1)) * lanes + (y & len(rows) - 1) // registers


@inline
def has(rows: Array, x: int, y: int) -> int:
    return rows[slot(rows, y)] >> x & 1


@inline
def flip(rows: Array, x: int, y: int) -> None:
    """Toggle a cell in a field."""
    rows[slot(rows, y)] ^= 1 << x


def _shift_lanes(builder: Any, vector: Any, step: int) -> Any:
    lanes = vector.type.count
    order = [lane if lane >= 0 else lanes for lane in range(step, lanes + step)]
    return builder.shuffle_vector(vector, vector.type(None), ir.VectorType(_INDEX, lanes)(order))


class _BitboardType(types.Type):
    """The numba type. In LLVM a value is an array of vectors; the methods take lists of them."""

    def __init__(self, size: int) -> None:
        super().__init__(f"Bitboard{size}")
        self.size = size
        self.lanes = 256 // size
        self.vector = ir.VectorType(ir.IntType(size), self.lanes)
        self.registers = ir.ArrayType(self.vector, size // self.lanes)

    def constant(self, row: Callable[[int], int]) -> list[Any]:
        rows = _rows_in_memory(self.size).reshape(-1, self.lanes).tolist()
        return [ir.Constant(self.vector, list(map(row, lanes))) for lanes in rows]

    def shift_lanes(self, builder: Any, vector: Any, step: int) -> Any:
        """Lane i of the result is lane i + `step`, for a step of 1 or -1, or else zero."""
        if self.size > 16 or not _PREFER_FUNNEL_SHIFTS:
            return _shift_lanes(builder, vector, step)
        words = builder.bitcast(vector, _WORDS)
        beside = _shift_lanes(builder, words, step)
        name, halves = ("fshr", (beside, words)) if step > 0 else ("fshl", (words, beside))
        kind = ir.FunctionType(_WORDS, [_WORDS] * 3)
        funnel = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v4i64")
        return builder.bitcast(builder.call(funnel, [*halves, _WORDS([16] * 4)]), self.vector)

    def splat(self, builder: Any, number: Any) -> Any:
        return splat(builder, self.vector, builder.trunc(number, self.vector.element))


@register_model(_BitboardType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _BitboardType) -> None:
        super().__init__(manager, kind, kind.registers)


def _define(function: Any, emit: Callable[..., Any], arity: int = 1, result: Any = None) -> None:
    """Implement `function` on bitboards, as `emit(builder, kind, *registers of each argument)`."""

    def unary(a: Any) -> Any:
        return (result or a) if isinstance(a, _BitboardType) else None

    def binary(a: Any, b: Any) -> Any:
        return unary(a) if a == b else None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        operands = [cgutils.unpack_tuple(builder, argument) for argument in args]
        value = emit(builder, signature.args[0], *operands)
        return value if result else cgutils.pack_array(builder, value)

    type_callable(function)(lambda context: unary if arity == 1 else binary)
    lower_builtin(function, *[_BitboardType] * arity)(lower)


def _function(name: str, emit: Callable[..., Any], result: Any = None) -> Callable[[Bitboard], Any]:
    function = stub(name, __name__)
    _define(function, emit, result=result)
    return function


def _lanewise(instruction: str) -> Callable[..., Any]:
    return lambda builder, kind, a, b: list(map(getattr(builder, instruction), a, b))


def _with_rows(instruction: str, row: Callable[[int], int]) -> Callable[..., Any]:
    return lambda builder, kind, a: _lanewise(instruction)(builder, kind, a, kind.constant(row))


def _llvm(builder: Any, name: str, result: Any, vector: Any) -> Any:
    kind = ir.FunctionType(result, [_WORDS])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v4i64")
    return builder.call(function, [builder.bitcast(vector, _WORDS)])


def _any(builder: Any, kind: _BitboardType, registers: list[Any]) -> Any:
    merged = functools.reduce(builder.or_, registers)
    return cgutils.is_not_null(builder, _llvm(builder, "vector.reduce.or", _WORD, merged))


def _count(builder: Any, kind: _BitboardType, registers: list[Any]) -> Any:
    counts = [_llvm(builder, "ctpop", _WORDS, register) for register in registers]
    return _llvm(builder, "vector.reduce.add", _WORD, functools.reduce(builder.add, counts))


def _north(builder: Any, kind: _BitboardType, registers: list[Any]) -> Any:
    return [*registers[1:], kind.shift_lanes(builder, registers[0], 1)]


def _south(builder: Any, kind: _BitboardType, registers: list[Any]) -> Any:
    return [kind.shift_lanes(builder, registers[-1], -1), *registers[:-1]]


def _even(builder: Any, kind: _BitboardType, registers: list[Any]) -> Any:
    checkerboard = _with_rows("and_", lambda y: sum(1 << x for x in range(y % 2, kind.size, 2)))
    return checkerboard(builder, kind, registers)


def _span(builder: Any, kind: _BitboardType, registers: list[Any]) -> Any:
    spans = []
    for rows in registers:
        up_to_last = rows
        for power in range(kind.size.bit_length() - 1):
            shifted = builder.lshr(up_to_last, kind.vector([1 << power] * kind.lanes))
            up_to_last = builder.or_(up_to_last, shifted)
        spans.append(builder.and_(up_to_last, builder.or_(rows, builder.neg(rows))))
    return spans


def _one(builder: Any, kind: _BitboardType, registers: list[Any]) -> Any:
    filled = _WORD(0)
    for k, rows in enumerate(registers):
        flags = builder.bitcast(cgutils.is_not_null(builder, rows), ir.IntType(kind.lanes))
        filled = builder.or_(filled, builder.shl(builder.zext(flags, _WORD), _WORD(k * kind.lanes)))
    wanted = kind.splat(builder, builder.cttz(filled, cgutils.false_bit))
    chosen = []
    for k, rows in enumerate(registers):
        lanes = kind.vector(list(range(k * kind.lanes, (k + 1) * kind.lanes)))
        here = builder.sext(builder.icmp_signed("==", lanes, wanted), kind.vector)
        chosen.append(builder.and_(here, builder.and_(rows, builder.neg(rows))))
    return chosen


def _digest(builder: Any, kind: _BitboardType, registers: list[Any]) -> Any:
    """Pairs of salted words are multiplied to 128 bits and folded, as in wyhash."""
    vectors = [builder.bitcast(register, _WORDS) for register in registers]
    words = [builder.extract_element(vector, _INDEX(k)) for vector in vectors for k in range(4)]
    salts = np.random.SeedSequence(0).generate_state(len(words), np.uint64).tolist()
    wide = ir.IntType(128)
    salted = [
        builder.zext(builder.xor(w, _WORD(s)), wide) for w, s in zip(words, salts, strict=True)
    ]
    total = functools.reduce(builder.add, map(builder.mul, salted[::2], salted[1::2]))
    return builder.trunc(builder.xor(total, builder.lshr(total, wide(64))), _WORD)


def count(bits: Bitboard) -> Any:
    """Count the cells in a set (popcount).

    Args:
        bits: A set of cells.

    Returns:
        The number of cells, as an int.

    Raises:
        NotImplementedError: If it is called from Python, and not from compiled code.
    """
    raise NotImplementedError("count works only in compiled code")


_define(count, _count, result=types.int64)
for _operator in (operator.and_, operator.iand):
    _define(_operator, _lanewise("and_"), arity=2)
for _operator in (operator.or_, operator.ior):
    _define(_operator, _lanewise("or_"), arity=2)
_define(operator.xor, _lanewise("xor"), arity=2)
_define(operator.invert, _with_rows("xor", lambda y: -1))
_define(bool, _any, result=types.boolean)
_define(operator.not_, lambda builder, *a: builder.not_(_any(builder, *a)), result=types.boolean)

nothing = _function("nothing", _with_rows("and_", lambda y: 0))  # an empty set of the same size
even = _function("even", _even)  # the cells where x + y is even
one = _function("one", _one)  # a single one of the cells
span = _function("span", _span)  # in each row, everything from its first cell to its last
digest = _function("digest", _digest, types.int64)  # a 64-bit hash
# Shifts by one cell, which drop the cells that leave the field.
north = _function("north", _north)
south = _function("south", _south)
east = _function("east", _with_rows("shl", lambda y: 1))
west = _function("west", _with_rows("lshr", lambda y: 1))


def _address(
    context: Any, builder: Any, rows: Any, args: Any, kind: _BitboardType, index: Any
) -> Any:
    """The address of set number `index` in the array `args[0]`."""
    items = _WORD(kind.size**2 // rows.dtype.bitwidth)
    data = checked_data(context, builder, rows, args[0], builder.mul(index, items), items)
    return builder.bitcast(data, kind.registers.as_pointer())


@intrinsic
def load(typer: Any, rows: Any) -> Any:
    """The set in a field."""
    kind = _BitboardType(rows.dtype.bitwidth)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, rows, args, kind, _WORD(0)), align=1)

    return kind(rows), emit


@intrinsic
def store(typer: Any, rows: Any, bits: Any) -> Any:
    """Write a set to a field."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[1], _address(context, builder, rows, args, bits, _WORD(0)), align=1)
        return context.get_dummy_value()

    return (types.none(rows, bits), emit) if _BitboardType(rows.dtype.bitwidth) == bits else None


@intrinsic
def put(typer: Any, buffer: Any, index: Any, bits: Any) -> Any:
    """Store a set in a slot of an int64 buffer, which has MAX_WORDS for each slot."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, buffer, args, bits, args[1]), align=1)
        return context.get_dummy_value()

    return types.none(buffer, types.int64, bits), emit


@intrinsic
def take(typer: Any, buffer: Any, index: Any, like: Any) -> Any:
    """The set that was `put` in that slot, of the same size as `like`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, buffer, args, like, args[1]), align=1)

    return like(buffer, types.int64, like), emit


def _select_rows(builder: Any, kind: _BitboardType, columns: Any, comparison: str, y: Any) -> Any:
    """The set with these `columns` in each row whose number compares so to y."""
    line, limit = kind.splat(builder, columns), kind.splat(builder, y)
    found = [builder.icmp_signed(comparison, rows, limit) for rows in kind.constant(lambda y: y)]
    registers = [builder.and_(builder.sext(lanes, kind.vector), line) for lanes in found]
    return cgutils.pack_array(builder, registers)


@intrinsic
def cell(typer: Any, like: Any, x: Any, y: Any) -> Any:
    """The set of the one cell (x, y), of the same size as `like`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bit = builder.shl(_WORD(1), builder.and_(args[1], _WORD(63)))
        return _select_rows(builder, like, bit, "==", args[2])

    return like(like, types.int64, types.int64), emit


@intrinsic
def before(typer: Any, like: Any, x: Any, y: Any) -> Any:
    """The cells left of column x and above row y, each from 0 to 64, in a set like `like`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wide = ir.IntType(128)
        columns = builder.sub(builder.shl(wide(1), builder.zext(args[1], wide)), wide(1))
        return _select_rows(builder, like, columns, "<", args[2])

    return like(like, types.int64, types.int64), emit


@intrinsic
def row(typer: Any, bits: Any, y: Any) -> Any:
    """Row y, which must exist, with zeros above the field's width."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if context.enable_boundscheck:
            cgutils.do_boundscheck(context, builder, args[1], _WORD(bits.size))
        memory = stack_slot(builder, bits.registers)
        builder.store(args[0], memory)
        registers = _WORD(bits.registers.count)
        first = builder.mul(builder.urem(args[1], registers), _WORD(bits.lanes))
        index = builder.add(first, builder.udiv(args[1], registers))
        rows = builder.bitcast(memory, bits.vector.element.as_pointer())
        return builder.zext(builder.load(builder.gep(rows, [index])), _WORD)

    return types.int64(bits, types.int64), emit

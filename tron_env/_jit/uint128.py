"""`UInt128`: 128 bits as one value in kernels, with `&`, `|`, `^`, `~`, `<<`, `>>` and truth.

In memory it is two int64, the low half first. A shift must be by 0 to 127.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from tron_env._jit.decorators import Array
from tron_env._jit.intrinsics import checked_data, stub

UInt128: TypeAlias = Any
_BITS, _WORD = ir.IntType(128), ir.IntType(64)


def halves(indices: Iterable[int]) -> Array:
    """int64 [2] with these bits set."""
    return np.frombuffer(sum({1 << int(k) for k in indices}).to_bytes(16, "little"), "<i8")


def indices(words: Array) -> list[int]:
    """The inverse of `halves`."""
    bits = np.unpackbits(words.astype("<i8").view(np.uint8), bitorder="little")
    return np.flatnonzero(bits).tolist()


class _UInt128Type(types.Type):
    pass


_UINT128 = _UInt128Type("UInt128")


@register_model(_UInt128Type)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _UInt128Type) -> None:
        super().__init__(manager, kind, _BITS)


def _define(function: Any, result: Any, kinds: tuple[Any, ...], emit: Callable[..., Any]) -> None:
    def typer(*given: Any) -> Any:
        return result if all(map(isinstance, given, kinds)) else None

    arities: dict[int, Any] = {1: lambda a: typer(a), 2: lambda a, b: typer(a, b)}
    type_callable(function)(lambda context: arities[len(kinds)])
    lower_builtin(function, *kinds)(lambda context, builder, signature, args: emit(builder, *args))


def _binary(instruction: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, instruction)(a, builder.zext(b, _BITS))


for _instruction, _other, _operators in (
    ("and_", _UInt128Type, (operator.and_, operator.iand)),
    ("or_", _UInt128Type, (operator.or_, operator.ior)),
    ("xor", _UInt128Type, (operator.xor, operator.ixor)),
    ("shl", types.Integer, (operator.lshift,)),
    ("lshr", types.Integer, (operator.rshift,)),
):
    for _operator in _operators:
        _define(_operator, _UINT128, (_UInt128Type, _other), _binary(_instruction))
_define(operator.invert, _UINT128, (_UInt128Type,), lambda builder, a: builder.not_(a))
_define(bool, types.boolean, (_UInt128Type,), cgutils.is_not_null)
_define(operator.not_, types.boolean, (_UInt128Type,), cgutils.is_null)


def _function(name: str, result: Any, kind: Any, emit: Callable[..., Any]) -> Callable[[Any], Any]:
    function = stub(name, __name__)
    _define(function, result, (kind,), emit)
    return function


count = _function("count", types.int64, _UInt128Type, lambda b, a: b.trunc(b.ctpop(a), _WORD))
lowest = _function(
    "lowest", types.int64, _UInt128Type, lambda b, a: b.trunc(b.cttz(a, cgutils.false_bit), _WORD)
)
highest = _function(
    "highest",
    types.int64,
    _UInt128Type,
    lambda b, a: b.sub(_WORD(127), b.trunc(b.ctlz(a, cgutils.false_bit), _WORD)),
)
low_word = _function("low_word", types.int64, _UInt128Type, lambda b, a: b.trunc(a, _WORD))
without_lowest = _function(
    "without_lowest", _UINT128, _UInt128Type, lambda b, a: b.and_(a, b.sub(a, _BITS(1)))
)
bit = _function("bit", _UINT128, types.Integer, lambda b, a: b.shl(_BITS(1), b.zext(a, _BITS)))


def _address(context: Any, builder: Any, words: Any, value: Any) -> Any:
    data = checked_data(context, builder, words, value, _WORD(0), _WORD(2))
    return builder.bitcast(data, _BITS.as_pointer())


@intrinsic
def load(typer: Any, words: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, words, args[0]), align=8)

    return _UINT128(words), emit


@intrinsic
def store(typer: Any, words: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[1], _address(context, builder, words, args[0]), align=8)
        return context.get_dummy_value()

    return types.none(words, _UINT128), emit

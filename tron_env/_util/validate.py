"""Checks of arguments. Each returns the value in its plain type, or raises `InputError`."""

import numbers
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tron_env._util.errors import InputError, short_repr, unknown_name


def check_choice(what: str, name: object, known: Collection[str]) -> str:
    if not isinstance(name, str) or name not in known:
        raise unknown_name(what, name, known)
    return name


def check_int(what: str, value: Any, low: int, high: int | None) -> int:
    """`value` as an int from `low` to `high`. Numpy and torch scalars count, booleans do not."""
    try:
        number = int(value.__index__())
    except (AttributeError, TypeError):
        number = low - 1
    if isinstance(value, bool) or number < low or (high is not None and number > high):
        span = f"of at least {low:,}" if high is None else f"from {low:,} to {high:,}"
        raise InputError(f"{what} must be a whole number {span}, not {short_repr(value)}")
    return number


def check_float(what: str, value: object, low: float, high: float) -> float:
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        number: Any = value
        if low <= number <= high:
            return float(number)
    raise InputError(f"{what} must be a number from {low:,} to {high:,}, not {short_repr(value)}")


def check_bool(what: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{what} must be true or false, not {short_repr(value)}")
    return bool(value)


_KINDS = {"b": ("b", "booleans"), "i": ("iu", "integers"), "f": ("fiu", "numbers")}


def check_array(what: str, value: object, shape: tuple[int, ...], dtype: type) -> NDArray[Any]:
    """A fresh C-ordered copy of `value`, which must have this shape and this kind of type."""
    kinds, noun = _KINDS[np.dtype(dtype).kind]
    try:
        given = np.asarray(value)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{what} must be {noun} of shape {shape}: {error}") from None
    if given.shape != shape or given.dtype.kind not in kinds:
        raise InputError(
            f"{what} must be {noun} of shape {shape}, not {given.dtype} of shape {given.shape}"
        )
    return given.astype(dtype, order="C")

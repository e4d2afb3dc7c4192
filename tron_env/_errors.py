"""The error for bad input, and the checks that raise it."""

import contextlib
import difflib
import numbers
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

_LONGEST_QUOTE = 200


class InputError(ValueError):
    """Bad input. The message names the file or option, the cause and the cure."""


class MissingExtraError(InputError, ImportError):
    pass


def nearest(name: str, known: Iterable[str]) -> str:
    """A hint at the known name that is most like `name`, if one is like it at all."""
    by_lower = {other.lower(): other for other in known}
    found = difflib.get_close_matches(name[:_LONGEST_QUOTE].lower(), by_lower, n=1)
    return f"did you mean {by_lower[found[0]]!r}? " if found else ""


def unknown(what: str, name: object, known: Iterable[str]) -> InputError:
    names = list(known)
    hint = nearest(name, names) if isinstance(name, str) else ""
    listed = ", ".join(names if len(names) <= 40 else [*names[:: len(names) // 8], "and more"])
    return InputError(f"unknown {what} {shown(name)}: {hint}Known: {listed or 'none'}")


@contextlib.contextmanager
def needing(extra: str) -> Iterator[None]:
    """Round imports that the base install lacks."""
    try:
        yield
    except ModuleNotFoundError as error:
        cure = f'run: pip install "tron-env[{extra}]"'
        raise MissingExtraError(f"{error.name} is not installed; {cure}") from None


@contextlib.contextmanager
def at(place: object) -> Iterator[None]:
    """Begin the message of any bad input within by `place`: a file, a line or an agent."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error.__cause__


def shown(value: object) -> str:
    """A value as a message quotes it, cut to a length that people can read."""
    try:
        text = repr(value)
    except (ValueError, RecursionError):  # thousands of digits, or of brackets
        return f"such a large {type(value).__name__}"
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}..."


def one_of(what: str, name: object, known: Collection[str]) -> str:
    if not isinstance(name, str) or name not in known:
        raise unknown(what, name, known)
    return name


def whole(what: str, value: Any, low: int, high: int) -> int:
    """`value` as an int from `low` to `high`. Numpy and torch scalars count, booleans do not."""
    try:
        number = int(value.__index__())
    except (AttributeError, TypeError):
        number = low - 1
    if isinstance(value, bool) or not low <= number <= high:
        span = f"from {low:,} to {high:,}"
        raise InputError(f"{what} must be a whole number {span}, not {shown(value)}")
    return number


def real(what: str, value: object, low: float, high: float) -> float:
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        number: Any = value
        if low <= number <= high:
            return float(number)
    raise InputError(f"{what} must be a number from {low:,} to {high:,}, not {shown(value)}")


def flag(what: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{what} must be true or false, not {shown(value)}")
    return bool(value)


_KINDS = {"b": ("b", "booleans"), "i": ("iu", "integers"), "f": ("fiu", "numbers")}


def array(what: str, value: object, shape: tuple[int, ...], dtype: type) -> NDArray[Any]:
    """A fresh C-ordered copy of `value`, which must have this shape and this kind of type."""
    kinds, words = _KINDS[np.dtype(dtype).kind]
    try:
        given = np.asarray(value)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{what} must be {words} of shape {shape}: {error}") from None
    if given.shape != shape or given.dtype.kind not in kinds:
        raise InputError(
            f"{what} must be {words} of shape {shape}, not {given.dtype} of shape {given.shape}"
        )
    return given.astype(dtype, order="C")

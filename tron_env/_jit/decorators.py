"""Kernels, their record types, and hooks, which dispatch statically on a record's tags."""

import functools
import gc
import inspect
import re
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core.registry import CPUDispatcher
from numba.extending import overload
from numpy.typing import NDArray

from tron_env._jit import cache, compat
from tron_env._jit.fingerprint import VARIANTS, add_variant, freeze
from tron_env._util.errors import InputError, short_repr

Record: TypeAlias = Any  # one element of a structured array; kernels get it by reference
Array: TypeAlias = NDArray[Any]
CompileError = numba.core.errors.NumbaError
_CAUSES = "Unknown attribute|Field |Untyped global|NameError|No implementation|Use of unsupported"
OWN_PACKAGES = ("tron_env.", "tron_agents.")
T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {**compat.NO_RUNTIME, "error_model": "numpy", "no_cfunc_wrapper": True}
_CALLEE_OPTIONS = {**_OPTIONS, "no_cpython_wrapper": True}


class Callee(CPUDispatcher):
    """A function that only compiled code calls."""

    def __init__(self, function: Callable[..., Any], forceinline: bool) -> None:
        options = {**_CALLEE_OPTIONS, "nopython": True, "forceinline": forceinline}
        super().__init__(function, targetoptions=options, pipeline_class=compat.CalleeCompiler)

    def compile(self, signature: Any) -> Any:
        freeze(self.py_func)
        return super().compile(signature)

    def get_call_template(self, args: Any, kws: Any) -> Any:
        """Numba would compile it again for every constant that it is called with."""
        return super().get_call_template(tuple(map(numba.types.unliteral, args)), kws)

    def __reduce__(self) -> str | tuple[Any, ...]:
        """Ours are pickled by name, and a user's by value."""
        if self.py_func.__module__.startswith(OWN_PACKAGES):
            return self.py_func.__qualname__
        return Callee, (self.py_func, self.targetoptions["forceinline"])


class _Kernel(compat.RedirectingDispatcher):
    def __init__(self, function: Callable[..., Any]) -> None:
        self.callee = Callee(function, forceinline=False)
        options = {**_OPTIONS, "nopython": True, "nogil": True}
        super().__init__(function, targetoptions=options, pipeline_class=compat.KernelCompiler)
        compat.set_cache(self, cache.Cache(function))

    def compile(self, signature: Any) -> Any:
        """Pause the garbage collector: numba makes millions of long-lived objects."""
        collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile(signature)
        finally:
            if collecting:
                gc.enable()


def kernel(function: F) -> F:
    """Compile `function`, for Python and for other kernels to call. It runs without the GIL."""
    return cast(F, _Kernel(function))


def inline(function: F) -> F:
    """Compile a helper for heuristics and for a game's rules, and inline it into its callers.

    Args:
        function: A function that numba can compile, and that allocates nothing.

    Returns:
        The helper, which only compiled code may call.
    """
    return cast(F, Callee(function, forceinline=True))


def cause_of(error: Exception) -> str:
    """The root cause of a compile error and its location, on one line."""
    if isinstance(error, KeyError):  # This is what numba raises for a record.
        return f"it reads {error}, which is no parameter or field"
    text = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    lines = [line.strip() for line in text.splitlines()]
    location = next((k for k, line in enumerate(lines) if line.startswith('File "')), len(lines))
    causes = [line for line in lines[:location] if re.match(_CAUSES, line)] or lines
    return " ".join([causes[-1][:160], *lines[location : location + 1]]).rstrip(":")


def specialize(function: Callable[..., T], *args: Any) -> Callable[..., T]:
    """A kernel for exactly the types of `args`. It skips dispatch, most of a small call's cost."""
    dispatcher: Any = function
    return cast(Callable[..., T], dispatcher.compile(tuple(map(numba.typeof, args))))


def bind(function: Callable[..., T], *args: Any) -> Callable[[], T]:
    """A kernel with fixed arguments."""
    return functools.partial(specialize(function, *args), *args)


def hook(default: F) -> F:
    """Declare a function that kernels call and that `variant` overrides by its arguments' tags.

    The variant that matches most tags wins; the function's own body is the fallback.
    """
    variants = VARIANTS[default] = {frozenset(): default}

    def choose(*types: Any) -> Callable[..., Any]:
        tags = cache.tags_of(types)
        return variants[max((needed for needed in variants if needed <= tags), key=len)]

    options = {**_CALLEE_OPTIONS, "forceinline": True, "pipeline_class": compat.CalleeCompiler}
    overload(default, jit_options=options, strict=False)(choose)
    return default


def variant(of: Callable[..., Any], *tags: str) -> Callable[[F], F]:
    """Implement a hook, such as `play`, for the records that have certain tags.

    Where several variants match a call, the one with the most tags is used.

    Args:
        of: The hook.
        *tags: The tags that the hook's arguments must have between them, such as a game's name.

    Returns:
        A decorator for a function that has the hook's parameters and that numba can compile.

    Raises:
        InputError: If `of` is not a hook, or what is decorated is not a plain Python function.
    """
    if of not in VARIANTS:
        raise InputError(f"variant needs a hook, such as gamekit.play, not {short_repr(of)}")

    def register(function: F) -> F:
        if not inspect.isfunction(function):
            raise InputError(f"expected an undecorated function, not {short_repr(function)}")
        add_variant(of, frozenset(tags), function)
        return function

    return register


def record(*tags: str, **fields: Any) -> np.dtype[Any]:
    """Make a structured dtype that kernels can tell from others by its tags.

    Fields are aligned with no hidden padding, so equal records have equal bytes.

    Args:
        *tags: Names by which `variant` selects code. Each becomes an unused one-byte field.
        **fields: The numpy type of each field, or `(type, shape)` for an array.

    Returns:
        The dtype. `np.zeros(1, dtype)` makes one record.

    Raises:
        TypeError: If a field's type is not a numpy type.
        ValueError: If a name is used twice.
    """
    dtypes = {name: np.dtype(field) for name, field in fields.items()}
    layout = sorted(dtypes.items(), key=lambda item: -item[1].alignment)
    layout += [(tag, np.dtype(np.uint8)) for tag in tags]
    if padding := -sum(dtype.itemsize for _, dtype in layout) % 8:
        layout.append(("padding", np.dtype((np.uint8, (padding,)))))
    return np.dtype(layout, align=True)

"""Kernels, the records that they work on, and hooks, whose code is chosen by a record's tags."""

import functools
import gc
import re
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core.registry import CPUDispatcher
from numba.extending import overload
from numpy.typing import NDArray

from tron_env._jit import cache
from tron_env._jit.pipelines import Fragment, Whole

Record: TypeAlias = Any  # one element of a structured array; kernels get it by reference
Array: TypeAlias = NDArray[Any]
CompileError = numba.core.errors.NumbaError
_CAUSES = "Unknown attribute|Field |Untyped global|NameError|No implementation|Use of unsupported"
T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

# Without numba's runtime, kernels cannot allocate, and so they never count references.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_CALLED = {**_OPTIONS, "no_cpython_wrapper": True, "pipeline_class": Fragment}
_INLINE = {**_CALLED, "forceinline": True}

_hooks: dict[Callable[..., Any], dict[frozenset[str], Callable[..., Any]]] = {}


class _Kernel(CPUDispatcher):
    """What Python calls. Other kernels call its `fragment` instead."""

    fragment: Any

    @property
    def _numba_type_(self) -> Any:
        return numba.typeof(self.fragment)

    def compile(self, signature: Any) -> Any:
        """Numba makes millions of objects that live on, so collecting meanwhile only costs time."""
        collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile(signature)
        finally:
            if collecting:
                gc.enable()


def _fragment(function: Callable[..., Any], **options: Any) -> Any:
    cache.note(function)
    dispatcher = numba.njit(**options)(function)
    # Numba would compile a callee again for every constant that it is called with.
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, kws: template(
        tuple(map(numba.types.unliteral, args)), kws
    )
    return dispatcher


def kernel(function: F) -> F:
    """Compile `function`, for Python and for other kernels to call. It runs without the GIL."""
    options = {**_OPTIONS, "nopython": True, "nogil": True}
    whole = _Kernel(function, targetoptions=options, pipeline_class=Whole)
    whole.fragment = _fragment(function, **_CALLED, forceinline=False)  # Else it is inherited.
    if cache.SUPPORTED:
        whole._cache = cache.Cache(function)
    return cast(F, whole)


def inline(function: F) -> F:
    """Compile `function` into the kernels that call it. Python must not call it."""
    return cast(F, _fragment(function, **_INLINE))


def cause_of(error: Exception) -> str:
    """The innermost cause of an error in compiling, and where it is, on one line."""
    if isinstance(error, KeyError):  # This is what numba raises for a record.
        return f"it reads {error}, which is no parameter or field"
    text = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    lines = [line.strip() for line in text.splitlines()]
    place = next((k for k, line in enumerate(lines) if line.startswith('File "')), len(lines))
    causes = [line for line in lines[:place] if re.match(_CAUSES, line)] or lines
    return " ".join([causes[-1][:160], *lines[place : place + 1]]).rstrip(":")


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
    variants = _hooks[default] = {frozenset(): default}

    def choose(*kinds: Any) -> Callable[..., Any]:
        tags = cache.tags_of(kinds)
        return variants[max((needed for needed in variants if needed <= tags), key=len)]

    overload(default, jit_options=_INLINE, strict=False)(choose)
    return default


def variant(of: Callable[..., Any], *tags: str) -> Callable[[F], F]:
    """Define what the hook `of` does when its arguments carry all of `tags`."""

    def register(function: F) -> F:
        _hooks[of][frozenset(tags)] = function
        cache.depend(frozenset(tags), function)
        return function

    return register


def record(*tags: str, **fields: Any) -> np.dtype[Any]:
    """A structured dtype with these fields, given as numpy types or as (type, shape).

    Each tag becomes an unused byte, whose name tells this dtype from others. Fields are aligned
    with no hidden padding, so records that are equal have equal bytes.
    """
    kinds = {name: np.dtype(kind) for name, kind in fields.items()}
    ordered = sorted(kinds.items(), key=lambda item: -item[1].alignment)
    ordered += [(tag, np.dtype(np.uint8)) for tag in tags]
    return np.dtype([*ordered, *_padding(kind for _, kind in ordered)], align=True)


def _padding(kinds: Iterable[np.dtype[Any]]) -> list[tuple[str, Any]]:
    missing = -sum(kind.itemsize for kind in kinds) % 8
    return [("padding", (np.uint8, (missing,)))] if missing else []

"""Copying a user's function with the values that it reads now, so that later changes miss it."""

from types import CellType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.extending import is_jitted

from tron_env._jit import compat
from tron_env._jit.decorators import OWN_PACKAGES, Callee
from tron_env._jit.fingerprint import LIBRARIES, UNDEFINED, Function, freeze, loads

_Copies = dict[int, Any]  # by the id of the original


def snapshot(function: Function) -> Function:
    """A copy of `function` and of its compiled helpers, none of which numba has compiled yet."""
    copies: _Copies = {}
    copy = _blank(function, copies)
    _fill(copy, function, copies)
    return copy


def _blank(function: Function, copies: _Copies) -> FunctionType:
    """A copy without globals or closure variables, which may lead back to the function."""
    cells = tuple(CellType() for _ in function.__closure__ or ())
    names = {"__name__": function.__module__}
    copy = FunctionType(function.__code__, names, function.__name__, closure=cells)
    copy.__qualname__ = function.__qualname__
    copy.__defaults__ = _copy(function.__defaults__, copies)
    keyword_defaults = (function.__kwdefaults__ or {}).items()
    copy.__kwdefaults__ = {name: _copy(value, copies) for name, value in keyword_defaults}
    return copy


def _fill(copy: FunctionType, function: Function, copies: _Copies) -> None:
    cells = dict(zip(copy.__code__.co_freevars, copy.__closure__ or (), strict=True))
    for is_global, name, value, attributes in loads(function):
        if value is UNDEFINED:
            continue
        if is_global:
            copy.__globals__[name] = _copy_path(value, attributes, copies)
        else:
            cells[name].cell_contents = _copy_path(value, attributes, copies)


def _copy_path(value: Any, attributes: list[str], copies: _Copies) -> Any:
    """A user's module becomes one that has only the attributes that are read."""
    if not isinstance(value, ModuleType) or _is_constant(value.__name__):
        return _copy(value, copies)
    module = copies.setdefault(id(value), ModuleType(f"{value.__name__} (copy)"))
    if attributes and hasattr(value, attributes[0]):
        name, *rest = attributes
        setattr(module, name, _copy_path(getattr(value, name), rest, copies))
    return module


def _copy(value: Any, copies: _Copies) -> Any:
    if id(value) in copies:
        return copies[id(value)]
    if isinstance(value, np.ndarray):
        return copies.setdefault(id(value), value.copy(order="K"))
    if isinstance(value, tuple):
        return tuple.__new__(type(value), (_copy(item, copies) for item in value))
    if is_jitted(value) and not _is_constant(value.py_func.__module__):
        return _copy_helper(value, copies)
    if isinstance(value, FunctionType) and not _is_constant(value.__module__):
        freeze(value)  # An overload cannot be copied, so a change to what it reads is refused.
    return value


def _copy_helper(helper: Any, copies: _Copies) -> Any:
    function = _blank(helper.py_func, copies)
    if isinstance(helper, Callee):
        copy = Callee(function, helper.targetoptions["forceinline"])
    else:
        copy = type(helper)(function, locals=helper.locals, targetoptions=helper.targetoptions)
    copies[id(helper)] = copy
    _fill(function, helper.py_func, copies)
    if compat.has_fixed_signatures(helper):
        for signature in helper.nopython_signatures:
            copy.compile(signature)
        copy.disable_compile()
    return copy


def _is_constant(module: str) -> bool:
    return f"{module}.".startswith((*LIBRARIES, *OWN_PACKAGES))

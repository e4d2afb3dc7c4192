"""Hashing all that numba compiles into a function: its bytecode, its constants and its callees.

Numba freezes the globals, closure variables and default arguments that a function reads. Where one
of them is of a type that is not known here, the function has no fingerprint and is not cached.
"""

import builtins
import dis
import enum
import functools
import hashlib
import inspect
import sys
import warnings
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba import types
from numba.extending import is_jitted

Function = Callable[..., Any]
Tags = frozenset[str]

# The cache key has their versions or sources, so a name is enough to identify what they define.
_LIBRARIES = ("builtins.", "math.", "_operator.", "numpy.", "numba.", "tron_env._jit.")
_SCALARS = (bool, int, float, complex, str, bytes, type(None), type(...), slice)
_STAR_FLAGS = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS  # Under a profiler, numba edits others.
_UNKNOWN = "<unknown>"
_UNDEFINED = object()
_MAX_FROZEN_BYTES = 10**6  # Numba compiles in only the address of a larger array.

VARIANTS: dict[Function, dict[Tags, Function]] = {}  # for each hook
_dispatched: dict[Function, set[Tags]] = {}  # for each hook, the tags that it was compiled for
_frozen: dict[Function, tuple[str, list[Function]]] = {}  # the first result of `freeze`
_uncacheable: set[Function] = set()


def fingerprint(function: Function, tags: Tags = frozenset()) -> str | None:
    """A hash of `function` and of all that it can call, for arguments that have `tags`."""
    numbers = {function: 0}
    queue = [function]
    graph = []
    for caller in queue:
        digest, callees = freeze(caller)
        variants = _select_variants(caller, tags)
        successors = [*callees, *variants.values()]
        for callee in successors:
            if callee not in numbers:
                numbers[callee] = len(queue)
                queue.append(callee)
        graph.append((digest, list(variants), [numbers[callee] for callee in successors]))
    return _hash(repr(graph)) if _uncacheable.isdisjoint(queue) else None


def freeze(function: Function) -> tuple[str, list[Function]]:
    """A hash of `function` alone, and its callees. Warns if they differ from the first time."""
    callees: list[Function] = []
    keyword_defaults = tuple((function.__kwdefaults__ or {}).items())
    values = function.__code__, function.__defaults__, keyword_defaults, *_read_values(function)
    description = f"{function.__module__}.{function.__qualname__} {_describe(values, callees)}"
    if _UNKNOWN in description:
        _uncacheable.add(function)
    current = _hash(description), callees
    if _frozen.setdefault(function, current) != current:
        _warn_stale(function, "a value that it reads has changed; define the function again")
    return current


def add_variant(hook: Function, tags: Tags, function: Function) -> None:
    VARIANTS[hook][tags] = function
    if any(tags <= compiled for compiled in _dispatched.get(hook, ())):
        _warn_stale(function, f"the hook {hook.__name__} is compiled already; restart Python")


def _warn_stale(function: Function, reason: str) -> None:
    _uncacheable.add(function)
    warnings.warn(f"the compiled {function.__name__} may be out of date: {reason}", stacklevel=2)


def _select_variants(function: Function, tags: Tags) -> dict[tuple[str, ...], Function]:
    """The variants of a hook that `tags` can select, sorted by their own tags."""
    if function not in VARIANTS:
        return {}
    _dispatched.setdefault(function, set()).add(tags)
    variants = VARIANTS[function].items()
    return dict(sorted((tuple(sorted(needed)), one) for needed, one in variants if needed <= tags))


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _read_values(function: Function) -> Iterator[object]:
    """The globals, closure variables and attributes of modules that `function` reads."""
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    for is_global, name, attributes in _loads(function.__code__):
        if is_global:
            value = function.__globals__.get(name, vars(builtins).get(name, _UNDEFINED))
        elif name in cells:
            try:
                value = cells[name].cell_contents
            except ValueError:
                value = _UNDEFINED
        else:
            continue  # a local variable that an inner function shares
        for attribute in attributes:
            if isinstance(value, ModuleType):
                value = getattr(value, attribute, _UNDEFINED)
        yield value


@functools.cache
def _loads(code: CodeType) -> list[tuple[bool, str, list[str]]]:
    """For each `name.a.b` that is not local: whether it is global, the name, and the attributes."""
    loads = []
    attributes: list[str] = []
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            attributes.append(instruction.argval)
        elif instruction.opname != "EXTENDED_ARG":
            attributes = []
            if instruction.opname in ("LOAD_GLOBAL", "LOAD_DEREF"):
                loads.append((instruction.opname == "LOAD_GLOBAL", instruction.argval, attributes))
    inner = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return [*loads, *(load for function in inner for load in _loads(function))]


def _describe(value: Any, callees: list[Function]) -> str:
    """Text that determines `value`. Compiled functions in it are appended to `callees`."""
    if type(value) in _SCALARS or isinstance(value, types.Number | types.Boolean):
        return repr(value)
    if isinstance(value, tuple):
        items = [_describe(item, callees) for item in value]
        return f"({getattr(value, '_fields', '')} {', '.join(items)})"
    if isinstance(value, frozenset):
        return f"frozenset{sorted(_describe(item, callees) for item in value)}"
    if isinstance(value, CodeType):
        arguments = value.co_argcount, value.co_kwonlyargcount, value.co_flags & _STAR_FLAGS
        names = value.co_names, value.co_varnames, value.co_freevars, value.co_cellvars
        constants = _describe(value.co_consts, callees)
        return f"code{arguments, names, value.co_code, value.co_exceptiontable} {constants}"
    # Records are left unknown: they could have tags that the kernel's arguments lack.
    if isinstance(value, np.dtype) and value.kind in "biufc":
        return repr(value)
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufc":
        if value.nbytes > _MAX_FROZEN_BYTES:
            return _UNKNOWN
        data = hashlib.sha256(value.tobytes()).hexdigest()
        return f"{type(value).__name__}{value.dtype.str, value.shape, data}"
    if isinstance(value, enum.Enum):
        return f"{value.name} of {_describe(type(value), callees)}"
    if isinstance(value, enum.EnumType):
        by_name: Any = value.__members__
        members = tuple((name, member.value) for name, member in by_name.items())
        return f"enum {value.__qualname__} {_describe(members, callees)}"
    if isinstance(value, type) and issubclass(value, tuple) and hasattr(value, "_fields"):
        fields = value._fields, value.__new__.__defaults__
        return f"namedtuple {value.__module__}.{value.__qualname__} {_describe(fields, callees)}"
    return _describe_function(value, callees) if callable(value) else _UNKNOWN


def _describe_function(value: Any, callees: list[Function]) -> str:
    if isinstance(value, FunctionType) and value in VARIANTS:
        callees.append(value)
        return "hook"
    if is_jitted(value):
        compiled_unseen = value.signatures and value.py_func not in _frozen
        if compiled_unseen or value.stats.cache_path:  # Its code may hold older values.
            _uncacheable.add(value.py_func)
        callees.append(value.py_func)
        return f"jitted {sorted(value.targetoptions.items())} {value.locals}"
    module = getattr(value, "__module__", "numpy")  # Older ufuncs have none.
    name = getattr(value, "__name__", "")
    importable = getattr(sys.modules.get(module), name, None) is value
    return f"{module}.{name}" if importable and f"{module}.".startswith(_LIBRARIES) else _UNKNOWN

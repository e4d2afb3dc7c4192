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
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba import types
from numba.extending import is_jitted

from tron_env._util.errors import InputError

Function = Callable[..., Any]
Tags = frozenset[str]
_Hashed = tuple[str, list[Function]]  # a hash of one function, and its callees

# The cache key has their versions or sources, so a name is enough to identify what they define.
LIBRARIES = ("builtins.", "math.", "_operator.", "numpy.", "numba.", "tron_env._jit.")
_SCALARS = (bool, int, float, complex, str, bytes, type(None), type(...), slice)
_STAR_FLAGS = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS  # Under a profiler, numba edits others.
_UNKNOWN = "<unknown>"
UNDEFINED = object()
_MAX_FROZEN_BYTES = 10**6  # Numba compiles in only the address of a larger array.

VARIANTS: dict[Function, dict[Tags, Function]] = {}  # for each hook
_dispatched: dict[Function, set[Tags]] = {}  # for each hook, the tags that it was compiled for
_frozen: dict[Function, _Hashed] = {}  # the first result of `freeze`
_uncacheable: set[Function] = set()


def fingerprint(function: Function, tags: Tags = frozenset()) -> str | None:
    """A hash of `function` and of all that it can call, as compiled for arguments with `tags`."""
    digest, reached = _hash_graph(function, tags, freeze)
    return digest if _uncacheable.isdisjoint(reached) else None


def identity(function: Function) -> str:
    """A hash of `function` and of all that it can call, with the values that they read now.

    A value of an unknown type counts by its address.
    """
    return _hash_graph(function, frozenset(), _hash_alone)[0]


def freeze(function: Function) -> _Hashed:
    """Note that `function` is being compiled, and refuse it if it was with other values before."""
    current = _hash_alone(function)
    if _frozen.setdefault(function, current) != current:
        raise InputError(
            f"a value that {function.__name__} reads has changed since it was compiled; "
            "restart Python, or pass the value as an argument or in the state"
        )
    return current


def check_unchanged(package: str) -> None:
    """Refuse to go on if a compiled function of `package` holds an outdated value."""
    for function in list(_frozen):
        if f"{function.__module__}.".startswith(f"{package}."):
            freeze(function)


def add_variant(hook: Function, tags: Tags, function: Function) -> None:
    if any(tags <= compiled for compiled in _dispatched.get(hook, ())):
        raise InputError(
            f"{function.__name__} comes too late: the hook {hook.__name__} is compiled already "
            "for its tags; restart Python"
        )
    VARIANTS[hook][tags] = function


def _hash_graph(
    function: Function, tags: Tags, hash_one: Callable[[Function], _Hashed]
) -> tuple[str, list[Function]]:
    """A hash of the call graph from `function`, and the functions in it."""
    numbers = {function: 0}
    queue = [function]
    graph = []
    for caller in queue:
        digest, callees = hash_one(caller)
        variants = _select_variants(caller, tags)
        successors = [*callees, *variants.values()]
        for callee in successors:
            if callee not in numbers:
                numbers[callee] = len(queue)
                queue.append(callee)
        graph.append((digest, list(variants), [numbers[callee] for callee in successors]))
    return _hash(repr(graph)), queue


def _hash_alone(function: Function) -> _Hashed:
    callees: list[Function] = []
    keyword_defaults = tuple((function.__kwdefaults__ or {}).items())
    values = function.__code__, function.__defaults__, keyword_defaults, *_read_values(function)
    description = f"{function.__module__}.{function.__qualname__} {_describe(values, callees)}"
    if _UNKNOWN in description:
        _uncacheable.add(function)
    return _hash(description), callees


def _select_variants(function: Function, tags: Tags) -> dict[tuple[str, ...], Function]:
    """The variants of a hook that `tags` can select, sorted by their own tags."""
    if function not in VARIANTS:
        return {}
    _dispatched.setdefault(function, set()).add(tags)
    variants = VARIANTS[function].items()
    return dict(sorted((tuple(sorted(needed)), one) for needed, one in variants if needed <= tags))


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def loads(function: Function) -> Iterator[tuple[bool, str, Any, list[str]]]:
    """For each `name.a.b` that it reads: whether it is global, its name, value and attributes."""
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    for is_global, name, attributes in _loads(function.__code__):
        if is_global:
            value = function.__globals__.get(name, vars(builtins).get(name, UNDEFINED))
        elif name in cells:
            try:
                value = cells[name].cell_contents
            except ValueError:
                value = UNDEFINED
        else:
            continue  # a local variable that an inner function shares
        yield is_global, name, value, attributes


def _read_values(function: Function) -> Iterator[object]:
    """The globals, closure variables and attributes of modules that `function` reads."""
    for _, _, value, attributes in loads(function):
        for attribute in attributes:
            if isinstance(value, ModuleType):
                value = getattr(value, attribute, UNDEFINED)
        yield value


@functools.cache
def _loads(code: CodeType) -> list[tuple[bool, str, list[str]]]:
    """For each `name.a.b` that is not local: whether it is global, the name, and the attributes."""
    found = []
    attributes: list[str] = []
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            attributes.append(instruction.argval)
        elif instruction.opname != "EXTENDED_ARG":
            attributes = []
            if instruction.opname in ("LOAD_GLOBAL", "LOAD_DEREF"):
                found.append((instruction.opname == "LOAD_GLOBAL", instruction.argval, attributes))
    inner = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return [*found, *(load for function in inner for load in _loads(function))]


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
    if isinstance(value, np.dtype) and value.kind in "biufc":
        return repr(value)
    if isinstance(value, np.ndarray | np.generic):
        # Records are left unknown: they could have tags that the kernel's arguments lack.
        is_known = value.dtype.kind in "biufc" and value.nbytes <= _MAX_FROZEN_BYTES
        data = hashlib.sha256(value.tobytes()).hexdigest()
        return f"{type(value).__name__ if is_known else _UNKNOWN}{value.dtype, value.shape, data}"
    if isinstance(value, enum.Enum):
        return f"{value.name} of {_describe(type(value), callees)}"
    if isinstance(value, enum.EnumType):
        by_name: Any = value.__members__
        members = tuple((name, member.value) for name, member in by_name.items())
        return f"enum {value.__qualname__} {_describe(members, callees)}"
    if isinstance(value, type) and issubclass(value, tuple) and hasattr(value, "_fields"):
        fields = value._fields, value.__new__.__defaults__
        return f"namedtuple {value.__module__}.{value.__qualname__} {_describe(fields, callees)}"
    return _describe_function(value, callees) if callable(value) else _unknown(value)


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
    if importable and f"{module}.".startswith(LIBRARIES):
        return f"{module}.{name}"
    if isinstance(value, FunctionType):  # With `register_jitable`, numba compiles this very code.
        callees.append(value)
    return _unknown(value)


def _unknown(value: object) -> str:
    return f"{_UNKNOWN} at {id(value)}"

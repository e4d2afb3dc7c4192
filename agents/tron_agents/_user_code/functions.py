"""A user's function in a recipe, such as a network factory. Files record only its name."""

import functools
import inspect
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tron_agents._networks.torch_module import is_module
from tron_agents._user_code.code_ref import CodeRef
from tron_agents._user_code.loader import load_module
from tron_env import InputError
from tron_env._util.errors import short_repr
from tron_env._util.validate import check_choice

Function = Callable[..., Any]
_NAME = re.compile(r"(?:py:)?(.+\.py):(\w+)", re.IGNORECASE)


class FunctionName(str):
    """A name such as "py:net.py:make" that the user gave, and so comes with its function.

    A name that is read from a stored file is a plain string, from which nothing can be called.
    """

    function: Function


def resolve(given: object) -> FunctionName:
    """From a function, "py:FILE.py:name", or the name of an entry point."""
    if is_module(given):
        raise InputError("it is a network; give the factory that makes it, or its class")
    function = given if callable(given) else _load(given)
    name = FunctionName(_name_of(function) if callable(given) else given)
    name.function = function
    return name


def function_of(name: str) -> Function:
    assert isinstance(name, FunctionName)
    return name.function


def short_name(name: str) -> str:
    """The function's own name, which stays when its file is moved."""
    return name.rpartition(":")[2]


def names_function(name: object) -> bool:
    """Whether this is a function or "py:FILE.py:name", as opposed to a built-in name."""
    return callable(name) or (isinstance(name, str) and bool(_NAME.fullmatch(name)))


def confirm(recorded: str, given: object) -> FunctionName | None:
    """The function that a checkpoint names: the one `given` again, or else that of a plug-in."""
    ref = CodeRef.parse(recorded).confirmed(given)
    return None if ref is None else resolve(ref.function if given is None else given)


def as_setting(recorded: str) -> str:
    """How to name that function in an agent spec."""
    parts = _NAME.fullmatch(recorded)
    text = f"{parts[1]}:{parts[2]}" if parts else "FILE.py:FUNCTION"
    return f'"{text}"' if "," in text else text


def _load(name: object) -> Function:
    if isinstance(name, str) and (parts := _NAME.fullmatch(name)):
        module = load_module(Path(parts[1]))
        found: dict[str, Function] = {k: v for k, v in vars(module).items() if callable(v)}
        return found[check_choice(f"function in {parts[1]}", parts[2], found)]
    if isinstance(name, str):
        return CodeRef.parse(name).load()
    raise InputError(f"{short_repr(name)} names no function; write it as py:FILE.py:function")


def _name_of(function: Function) -> str:
    while isinstance(function, functools.partial):
        function = function.func
    name = str(getattr(function, "__name__", type(function).__name__))
    module = inspect.getmodule(function)
    file = getattr(module, "__file__", None)
    if not file or getattr(module, name, None) is not function:
        return name
    here = Path(file).is_relative_to(Path.cwd())
    return f"py:{os.path.relpath(file) if here else file}:{name}"

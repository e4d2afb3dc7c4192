"""Importing a user's own Python file."""

import hashlib
import importlib.util
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from tron_env import InputError

T = TypeVar("T")
_PREFIX = "tron_user_"


def load_module(path: Path) -> ModuleType:
    """Import a file once, under a name of its own. It can import the files beside it."""
    file = Path(os.path.expanduser(path)).resolve()  # noqa: PTH111 - it never raises
    try:
        source = file.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from None
    name = f"{_PREFIX}{hashlib.sha256(bytes(file) + source).hexdigest()[:16]}"
    if name in sys.modules:
        return sys.modules[name]
    spec = importlib.util.spec_from_file_location(name, file)
    if spec is None:
        raise InputError(f"{path}: not a Python file; its name must end in .py")
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        exec(compile(source, file, "exec"), vars(module))
    except Exception as error:
        del sys.modules[name]
        raise InputError(f"{path}: importing it raised {describe(error)}") from error
    return module


def by_file(kind: type) -> tuple[Any, ...] | None:
    """For a class at the top of a file from `load_module`: how pickle can make a blank instance."""
    module = sys.modules.get(kind.__module__)
    if not kind.__module__.startswith(_PREFIX) or getattr(module, kind.__name__, None) is not kind:
        return None
    return _blank, (kind.__module__, getattr(module, "__file__", None), kind.__name__)


def _blank(module: str, file: str, name: str) -> object:
    return object.__new__(getattr(sys.modules.get(module) or load_module(Path(file)), name))


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def only(found: Sequence[T], file: str, what: str) -> T:
    if len(found) != 1:
        raise InputError(f"{file}: it must define exactly one {what}, but has {len(found)}")
    return found[0]

"""Importing a user's own Python file."""

import hashlib
import importlib.util
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import TypeVar

from tron_env import InputError

T = TypeVar("T")


def load_module(path: Path) -> ModuleType:
    """Import a file once, under a name of its own. It can import the files beside it."""
    file = path.expanduser().resolve()
    try:
        source = file.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from None
    name = f"user_{hashlib.sha256(bytes(file) + source).hexdigest()[:16]}"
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


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def only(found: Sequence[T], file: str, what: str) -> T:
    if len(found) != 1:
        raise InputError(f"{file}: it must define exactly one {what}, but has {len(found)}")
    return found[0]

"""Importing a user's own Python files, here and on machines that do not have them."""

import hashlib
import importlib.util
import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from tron_env import InputError
from tron_env._util.files import expand_path, file_errors

T = TypeVar("T")
_PREFIX = "tron_user_"

# By the name of each loaded module: its file's name, and its source with that of its helpers.
Sources = dict[str, tuple[str, dict[str, bytes]]]
_loaded: Sources = {}
_unpacked: list[tempfile.TemporaryDirectory[str]] = []


def load_module(path: Path, name: str | None = None) -> ModuleType:
    """Import a file once, under a name of its own. It can import the files beside it."""
    with file_errors(path):
        file = Path(os.path.realpath(expand_path(path)))
        source = file.read_bytes()
    name = name or f"{_PREFIX}{hashlib.sha256(bytes(file) + source).hexdigest()[:16]}"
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
    except (Exception, SystemExit) as error:
        del sys.modules[name]
        raise InputError(f"{path}: importing it raised {describe(error)}") from error
    _loaded[name] = file.name, {**_imported_from(file.parent), file.name: source}
    return module


def _imported_from(folder: Path) -> dict[str, bytes]:
    files = [file for file in folder.glob("*.py") if file.stem in sys.modules]
    own = [file for file in files if getattr(sys.modules[file.stem], "__file__", "") == str(file)]
    return {file.name: file.read_bytes() for file in own}


def loaded_sources() -> Sources:
    return dict(_loaded)


def install(sources: Sources) -> None:
    """Load, under the same names, the modules that another process had."""
    for name, (main, files) in sources.items():
        if name not in sys.modules:
            _unpacked.append(folder := tempfile.TemporaryDirectory(prefix="tron-env-"))
            for file, source in files.items():
                Path(folder.name, file).write_bytes(source)
            load_module(Path(folder.name, main), name)


def by_source(kind: type) -> tuple[Any, ...] | None:
    """For a class at the top of a file from `load_module`: how pickle can make a blank instance."""
    module = kind.__module__
    if module not in _loaded or getattr(sys.modules[module], kind.__name__, None) is not kind:
        return None
    return _blank, (module, _loaded[module], kind.__name__)


def _blank(module: str, source: tuple[str, dict[str, bytes]], name: str) -> object:
    install({module: source})
    return object.__new__(getattr(sys.modules[module], name))


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def only(found: Sequence[T], file: str, what: str) -> T:
    if len(found) != 1:
        raise InputError(f"{file}: it must define exactly one {what}, but has {len(found)}")
    return found[0]

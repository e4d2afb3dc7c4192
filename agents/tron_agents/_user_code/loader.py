"""Importing a user's own Python files, here and on machines that do not have them."""

import contextlib
import hashlib
import importlib.util
import os
import sys
import tempfile
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from tron_agents._user_code.sources import is_installed, is_ours, sources
from tron_env import InputError
from tron_env._util.files import expand_path, file_errors

Sources = dict[str, bytes]  # of a file, and then of its helpers
_MAX_MESSAGE = 2000  # A fault is stored with its game, in a line of limited length.
_loaded: dict[str, Sources] = {}  # by the name of the module
_helpers: dict[str, tuple[Path, bytes]] = {}  # by the name of the module, as it was last imported
_folders: list[str] = []  # those that were added to the end of `sys.path`
_unpacked: list[tempfile.TemporaryDirectory[str]] = []


def load_module(path: Path, name: str | None = None) -> ModuleType:
    """Import a file under a name of its own: once, and anew after it or a helper is edited."""
    with file_errors(path):
        file = Path(os.path.realpath(expand_path(path)))
        source = file.read_bytes()
        files = {k: v for k, v in sources(file).items() if not k.startswith("../")}
    name = name or f"tron_user_{hashlib.sha256(repr((file, files)).encode()).hexdigest()[:16]}"
    _look_first_in(str(file.parent))
    _forget_stale_helpers(file, files)
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(file)
        try:
            with user_errors(f"{path}: importing it"):
                exec(compile(source, file, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
        _loaded[name] = files
    return sys.modules[name]


def _look_first_in(folder: str) -> None:
    """Before the folders of other such files, but after all that is installed."""
    if folder in sys.path and folder not in _folders:
        return
    _folders[:] = dict.fromkeys([folder, *_folders])
    sys.path[:] = [*(entry for entry in sys.path if entry not in _folders), *_folders]


def _forget_stale_helpers(file: Path, files: Sources) -> None:
    """If one was edited, or another folder's has its name, all are imported anew."""
    helpers = {
        name.removesuffix(".py").removesuffix("/__init__").replace("/", "."): (path, source)
        for name, source in files.items()
        if (path := file.parent / name) != file
    }
    known = {name: _helpers[name] for name in helpers if name in _helpers}
    if not known.items() <= helpers.items():
        for name, (path, _) in known.items():
            if getattr(sys.modules.get(name), "__file__", None) == str(path):
                del sys.modules[name]
    for _, (path, _) in helpers.items() - known.items():
        if not is_installed(str(path)):  # Any process's bytecode misses an edit within a second.
            with contextlib.suppress(OSError):
                Path(importlib.util.cache_from_source(str(path))).unlink()
    _helpers.update(helpers)
    importlib.invalidate_caches()


def loaded_sources() -> dict[str, Sources]:
    return dict(_loaded)


def install(modules: dict[str, Sources]) -> None:
    """Load, under the same names, the modules that another process had."""
    for name, files in modules.items():
        if name not in sys.modules:
            _unpacked.append(folder := tempfile.TemporaryDirectory(prefix="tron-env-"))
            paths = [Path(folder.name, file) for file in files]
            for path, source in zip(paths, files.values(), strict=True):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(source)
            load_module(paths[0], name)


def by_source(kind: type) -> tuple[Any, ...] | None:
    """For a class at the top of a file from `load_module`: how pickle can make a blank instance."""
    module = kind.__module__
    if module not in _loaded or getattr(sys.modules[module], kind.__name__, None) is not kind:
        return None
    return _blank, (module, _loaded[module], kind.__name__)


def _blank(module: str, files: Sources, name: str) -> object:
    install({module: files})
    return object.__new__(getattr(sys.modules[module], name))


def describe(error: BaseException) -> str:
    """Its type and message, and the last line of the user's own code that ran."""
    places = [
        f" ({Path(frame.f_code.co_filename).name}, line {line})"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not is_ours(frame.f_globals.get("__name__"))
        and not is_installed(frame.f_code.co_filename)
    ]
    return f"{type(error).__name__}: {str(error)[:_MAX_MESSAGE]}{''.join(places[-1:])}"


@contextlib.contextmanager
def user_errors(doing: str) -> Iterator[None]:
    """Turn whatever a user's code raises into an `InputError`."""
    try:
        yield
    except (Exception, SystemExit) as error:
        raise InputError(f"{doing} raised {describe(error)}") from error

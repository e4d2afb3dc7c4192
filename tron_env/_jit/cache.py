"""A disk cache for kernels that is safe where numba's own is not.

Numba's cache misses edits to callees in other files, lets symbols from different processes
collide, shares one index between concurrent writers, and raises when nothing is writable. Here
the key covers every source that a kernel can reach, symbols are numbered from a random start,
each signature is one atomic file, and failing to write only costs time.
"""

import ast
import contextlib
import functools
import hashlib
import os
import pickle
import re
import secrets
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import caching

from tron_env._jit import compat
from tron_env._util.files import write_atomically

KEEP_SECONDS = 30 * 24 * 3600
NOTICE_SECONDS = 3.0

_IMPORT = re.compile(rb"^(?:\xef\xbb\xbf)?((?:from|import)\b(?:[^\n(]*\([^)]*\))?.*)", re.MULTILINE)

_packages = {"tron_env"}  # the top-level packages that define kernels
_variants: dict[frozenset[str], set[str]] = {}  # tags -> digests of the hook variants for them


def _file_of(module: str) -> Path | None:
    name = getattr(sys.modules.get(module), "__file__", None)
    return Path(name) if name and name.endswith(".py") and Path(name).is_file() else None


def _statements(source: bytes) -> list[ast.stmt]:
    """At least the imports at the top level. Parsing all sources would take a fifth of a launch."""
    try:
        return ast.parse(b"\n".join(_IMPORT.findall(source))).body
    except SyntaxError:
        return ast.parse(source).body


@functools.cache
def _read(file: Path, module: str) -> tuple[bytes, set[str]]:
    """A module's source as it was when first asked for, and the names that it imports."""
    source = file.read_bytes()
    package = module.split(".") if file.name == "__init__.py" else module.split(".")[:-1]
    names = set()
    for node in _statements(source):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            parents = package[: len(package) + 1 - node.level] if node.level else []
            base = ".".join([*parents, *filter(None, [node.module])])
            names |= {base, *(f"{base}.{alias.name}" for alias in node.names)}
    return source, names


@functools.cache
def _digest(module: str) -> str | None:
    """A hash of a module and all it imports from kernel packages or from beside itself."""
    root = _file_of(module)
    if root is None:
        return None
    _packages.add(module.partition(".")[0])
    sources, pending, visited = [], [module], {module}
    while pending:
        name = pending.pop()
        file = _file_of(name)
        if file and (name.partition(".")[0] in _packages or file.parent == root.parent):
            source, imports = _read(file, name)
            sources.append(source)
            pending += imports - visited
            visited |= imports
    return hashlib.sha256(b"\0".join(sorted(sources))).hexdigest()


def hash_source(function: Callable[..., Any]) -> None:
    """Hash the source of a function that kernels call, as it is now."""
    _digest(function.__module__)


def add_variant(tags: frozenset[str], function: Callable[..., Any]) -> None:
    """Make every kernel whose arguments carry `tags` depend on the source of `function`."""
    # One from a notebook, or from a pickle, has no source to go by, and so is never found again.
    file = _file_of(function.__module__)
    in_file = file is not None and file.name == Path(function.__code__.co_filename).name
    digest = _digest(function.__module__) if in_file else None
    _variants.setdefault(tags, set()).add(digest or secrets.token_hex())


def tags_of(kind: Any) -> set[str]:
    """The field names of the records in a numba type, or in a tuple of such types."""
    if isinstance(kind, numba.types.Record):
        return set(kind.fields) | tags_of(tuple(field.type for field in kind.fields.values()))
    if isinstance(kind, numba.types.Array):
        return tags_of(kind.dtype)
    if isinstance(kind, tuple | numba.types.BaseTuple):
        return set().union(*map(tags_of, kind))
    return set()


@functools.cache
def _folder() -> Path | None:
    """The first writable place for the cache, cleared of files that were not used for long."""
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    homes = [Path(chosen)] if chosen else []
    for home in [*homes, platformdirs.user_cache_path(), Path(__file__).parent / "__pycache__"]:
        folder = home / "tron-env"
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                _prune(folder)
                return folder
    return None


def _prune(folder: Path) -> None:
    for file in folder.glob("*.kernel*"):
        with contextlib.suppress(OSError):
            if time.time() - file.stat().st_mtime > KEEP_SECONDS:
                file.unlink()


@functools.cache
def _print_notice() -> None:
    print("tron-env: compiling kernels; later runs load them from a cache", file=sys.stderr)


class Cache(caching.NullCache):
    """The cache of one kernel. Its sources are hashed when it is defined, not when it compiles."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._sources = None if function.__closure__ else _digest(function.__module__)
        self._missed_at = 0.0

    def _path(self, signature: Any, codegen: Any) -> Path | None:
        folder = _folder()
        if folder is None or self._sources is None:
            return None
        tags = tags_of(signature)
        variants = [d for needed, digests in _variants.items() if needed <= tags for d in digests]
        build = sys.version, numba.__version__, codegen.magic_tuple()
        flags = numba.config.BOUNDSCHECK, int(numba.config.OPT)
        key = repr((self._name, str(signature), self._sources, sorted(variants), build, flags))
        return folder / f"{hashlib.sha256(key.encode()).hexdigest()[:40]}.kernel"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        path = self._path(sig, target_context.codegen())
        if path is not None:
            with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
                result = compat.load_result(path.read_bytes(), target_context)
                path.touch()
                return result
        self._missed_at = self._missed_at or time.monotonic()
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if time.monotonic() - self._missed_at > NOTICE_SECONDS:
            _print_notice()
        self._missed_at = 0.0
        path = self._path(sig, cres.codegen)
        if path is not None and not cres.library.has_dynamic_globals:
            with contextlib.suppress(OSError):
                write_atomically(path, compat.dump_result(cres))

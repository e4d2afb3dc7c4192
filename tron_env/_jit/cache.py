"""A disk cache for kernels that is safe where numba's own is not.

Numba's cache misses edits to callees in other files, lets symbols from different processes
collide, shares one index between concurrent writers, and raises when nothing is writable. Here
the key is the kernel's fingerprint, symbols are numbered from a random start, each signature is
one atomic file with a checksum, and failing to read or write only costs time.
"""

import contextlib
import functools
import hashlib
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numba
import numpy as np
import platformdirs
from numba import types
from numba.core import caching

from tron_env._jit import compat
from tron_env._jit.fingerprint import Function, Tags, fingerprint
from tron_env._util.files import write_atomically

KEEP_SECONDS = 30 * 24 * 3600
NOTICE_SECONDS = 3.0
_CHECKSUM_BYTES = 32
# The intrinsics and the compiler options are in this package.
_SOURCE_DIGESTS = sorted(
    hashlib.sha256(file.read_bytes()).hexdigest() for file in Path(__file__).parent.glob("*.py")
)


def _nested_types(kind: Any) -> Iterator[Any]:
    yield kind
    if isinstance(kind, types.Record):
        yield from _nested_types(tuple(field.type for field in kind.fields.values()))
    elif isinstance(kind, types.Array):
        yield from _nested_types(kind.dtype)
    elif isinstance(kind, tuple | types.BaseTuple):
        for item in kind:
            yield from _nested_types(item)


def tags_of(signature: Any) -> Tags:
    """The field names of the records in a tuple of numba types."""
    records = [kind for kind in _nested_types(signature) if isinstance(kind, types.Record)]
    return frozenset(name for record in records for name in record.fields)


def _checksum(path: Path, payload: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + payload).digest()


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
    """The cache of one kernel."""

    def __init__(self, function: Function) -> None:
        self._function = function
        self._missed_at = 0.0

    def _path(self, signature: Any, codegen: Any) -> Path | None:
        code = fingerprint(self._function, tags_of(signature))
        folder = _folder()
        if code is None or folder is None or not _SOURCE_DIGESTS:
            return None
        # A record type's name has its whole layout, but a named tuple's leaves out its fields.
        names = [kind.name for kind in signature]
        fields = [t.fields for t in _nested_types(signature) if isinstance(t, types.BaseNamedTuple)]
        build = sys.version, numba.__version__, np.__version__, codegen.magic_tuple()
        flags = numba.config.BOUNDSCHECK, int(numba.config.OPT)
        key = repr((code, names, fields, _SOURCE_DIGESTS, build, flags))
        return folder / f"{hashlib.sha256(key.encode()).hexdigest()[:40]}.kernel"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        path = self._path(sig, target_context.codegen())
        if path is not None:
            # A file may name a module or a class that this process lacks.
            with contextlib.suppress(OSError, ImportError, AttributeError):
                data = path.read_bytes()
                payload = data[_CHECKSUM_BYTES:]
                if data[:_CHECKSUM_BYTES] == _checksum(path, payload):
                    path.touch()
                    return compat.load_result(payload, target_context)
        self._missed_at = time.monotonic()
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        path = self._path(sig, cres.codegen)
        if path is None or cres.library.has_dynamic_globals:
            return
        if time.monotonic() - self._missed_at > NOTICE_SECONDS:
            _print_notice()
        payload = compat.dump_result(cres)
        with contextlib.suppress(OSError):
            write_atomically(path, _checksum(path, payload) + payload)

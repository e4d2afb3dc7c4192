"""Which code is the user's, and the files that it consists of."""

import ast
import contextlib
import os
import sysconfig
from collections.abc import Iterator
from pathlib import Path

OUR_PACKAGES = ("tron_env", "tron_agents", "tron_train", "tron_app")
_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


def is_ours(module: str | None) -> bool:
    return (module or "").partition(".")[0] in OUR_PACKAGES


def is_installed(file: str) -> bool:
    return file.startswith((*_LIBRARIES, "<frozen"))


def sources(file: Path) -> dict[str, bytes]:
    """A Python file and its helpers, the files beside it that it imports, by relative path.

    Nothing is run to find them, and imports inside functions count too. The helpers of an installed
    file are only those within its own package.
    """
    found: dict[str, bytes] = {}
    pending = [file]
    for path in pending:
        name = Path(os.path.relpath(path, file.parent)).as_posix()
        is_outside = name.startswith("../") or str(file.parent) in _LIBRARIES
        if path != file and is_outside and is_installed(str(path)):
            continue
        if name not in found and os.path.isfile(path):
            found[name] = path.read_bytes()
            pending += _imported_files(found[name], path, file.parent)
    return found


def syntax_nodes(source: bytes) -> Iterator[ast.AST]:
    """None, if it does not parse. Importing it says why."""
    with contextlib.suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        yield from ast.walk(ast.parse(source))


def _imported_files(source: bytes, file: Path, root: Path) -> Iterator[Path]:
    """The files that its import statements could name."""
    for node in syntax_nodes(source):
        if isinstance(node, ast.Import):
            folder = root
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            folder = file.parents[: node.level][-1] if node.level else root
            names = [f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names]
        else:
            continue
        for parts in (name.split(".") for name in names if not is_ours(name)):
            for depth in range(len(parts)):
                module = folder.joinpath(*parts[: depth + 1])
                yield from (module.with_suffix(".py"), module / "__init__.py")

"""Hashes of an agent's code and weights, by which a resumed tournament notices an edit."""

import ast
import contextlib
import hashlib
import inspect
import io
import os
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from tron_agents._agents.learned import Learned
from tron_agents._core.agent import Agent
from tron_agents._registry.specs import files_of
from tron_env._core.heuristic import Heuristic

_OUR_PACKAGES = ("tron_env", "tron_agents", "tron_train", "tron_app")
_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


def digests(agent: Agent, game: str) -> dict[str, str]:
    """A SHA-256 for each file, definition and network of the agent, by its name."""
    collector = _Collector()
    for file in files_of(agent.name):
        collector.add_file(file)
    if isinstance(agent, Learned) and (weights := agent.shipped_files().get(game)):
        collector.add_file(weights)
    with contextlib.suppress(Exception):  # An agent need not be picklable. Keep what was found.
        collector.dump(agent)
    return collector.digests


class _Collector(cloudpickle.Pickler):  # type: ignore[misc]
    """Uses pickle's traversal to visit all that an agent refers to."""

    def __init__(self) -> None:
        super().__init__(io.BytesIO())
        self.digests: dict[str, str] = {}
        self._visited: set[object] = set()

    def persistent_id(self, value: Any) -> int | None:
        """Called for each object. Returning a number skips its contents."""
        if isinstance(value, Agent):
            for base in type(value).__mro__:
                self._add_code(base, even_installed=issubclass(base, Agent))
        elif isinstance(value, Heuristic):
            self._add_code(value.function, even_installed=True)
            return 0
        elif inspect.isfunction(value) or inspect.isclass(value):
            self._add_code(value)
        elif (torch := sys.modules.get("torch")) and isinstance(value, torch.nn.Module):
            self._add_code(type(value))
            weights = hashlib.sha256()
            for tensor in filter(torch.is_tensor, value.state_dict().values()):
                weights.update(tensor.cpu().double().numpy().tobytes())
            self._add(f"the weights of {type(value).__name__}", weights.hexdigest())
            return 0
        return 0 if isinstance(value, np.ndarray) else None

    def add_file(self, file: Path, root: Path | None = None) -> None:
        """Add a file and, if it is Python, the files beside it that it imports."""
        with contextlib.suppress(OSError, SyntaxError, ValueError):
            file = Path(os.path.realpath(file))
            root = root or file.parent
            if file.is_file() and file not in self._visited:
                self._visited.add(file)
                with file.open("rb") as stream:
                    digest = hashlib.file_digest(stream, "sha256").hexdigest()
                self._add(os.path.relpath(file, root), digest)
                for helper in _imported_files(file, root) if file.suffix == ".py" else ():
                    self.add_file(helper, root)

    def _add_code(self, code: Any, even_installed: bool = False) -> None:
        name = code.__module__ or ""
        if code in self._visited or name.partition(".")[0] in _OUR_PACKAGES:
            return
        self._visited.add(code)
        file = getattr(sys.modules.get(name), "__file__", None)
        if name == "__main__":  # Not the whole script, which is edited to say resume=True.
            with contextlib.suppress(OSError, TypeError):
                source = inspect.getsource(code).encode()
                self._add(code.__qualname__, hashlib.sha256(source).hexdigest())
        elif file and (even_installed or not file.startswith(_LIBRARIES)):
            self.add_file(Path(file))

    def _add(self, name: str, digest: str) -> None:
        while self.digests.setdefault(name, digest) != digest:
            name += "'"


def _imported_files(file: Path, root: Path) -> Iterator[Path]:
    """The files that its import statements could name, including those inside functions."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            folder = root
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            folder = file.parents[: node.level][-1] if node.level else root
            names = [f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names]
        else:
            continue
        for parts in (name.split(".") for name in names):
            for depth in range(len(parts) if parts[0] not in _OUR_PACKAGES else 0):
                module = folder.joinpath(*parts[: depth + 1])
                yield from (module.with_suffix(".py"), module / "__init__.py")

"""Finding the code that goes by a name alone: in plug-in folders, and by entry point.

Looking runs nothing. Only a name that the user typed is looked for in `./tron_plugins`, which may
have come with a download; one from a stored file is not.
"""

import ast
import os
import warnings
from collections import defaultdict
from collections.abc import Iterator
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

from tron_agents._user_code.loader import load_module, user_errors
from tron_agents._user_code.sources import sources, syntax_nodes
from tron_env._util.errors import InputWarning
from tron_env._util.files import expand_path, file_errors

FOLDER = "tron_plugins"
VARIABLE = "TRON_PLUGINS"


def files(typed: bool) -> list[Path]:
    named = [expand_path(name) for name in os.environ.get(VARIABLE, "").split(os.pathsep) if name]
    for folder in named:
        if not os.path.isdir(folder):
            warnings.warn(
                f"{VARIABLE} names {folder}, which is not a folder", InputWarning, stacklevel=2
            )
    folders = {os.path.realpath(one): one for one in ([Path(FOLDER)] if typed else []) + named}
    return [file for folder in folders.values() for file in sorted(folder.glob("[!_.]*.py"))]


def agents() -> dict[str, list[Path | EntryPoint]]:
    """By name, where an agent is defined. A file is named by its stem."""
    found = defaultdict[str, list[Path | EntryPoint]](list)
    for point in entry_points(group="tron_env.agents"):
        found[point.name.lower()].append(point)
    for file in files(typed=True):
        found[file.stem.lower()].append(file)
    return dict(found)


def heuristics(typed: bool) -> dict[str, list[Path | EntryPoint]]:
    """By name, where a heuristic may be defined."""
    found = defaultdict[str, list[Path | EntryPoint]](list)
    for point in entry_points(group="tron_env.heuristics"):
        found[point.attr or point.name].append(point)
    for file in files(typed):
        with file_errors(file):
            texts = [text for text in sources(file).values() if b"heuristic" in text]
        for name in {name for text in texts for name in _heuristic_names(text)}:
            found[name].append(file)
    return dict(found)


def _heuristic_names(source: bytes) -> Iterator[str]:
    """Of the functions that are decorated, by `@` or by a call such as `heuristic(...)(f)`."""
    for node in syntax_nodes(source):
        if isinstance(node, ast.FunctionDef) and node.decorator_list:
            yield node.name
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Call):
            yield from (one.id for one in node.args if isinstance(one, ast.Name))


def load(place: Path | EntryPoint) -> Any:
    """A file's module, or what an entry point names."""
    if isinstance(place, Path):
        return load_module(place)
    with user_errors(f"the entry point {place.value}"):
        return place.load()

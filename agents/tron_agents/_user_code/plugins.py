"""Agents and heuristics that are found by name: in plug-in folders, and by entry point.

None is imported until its name is asked for, or until a heuristic's name is not known.
"""

import functools
import inspect
import os
import warnings
from collections.abc import Callable
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from tron_agents._core.agent import Agent
from tron_agents._user_code.loader import describe, load_module, only
from tron_env import InputError
from tron_env._util.errors import InputWarning
from tron_env._util.files import expand_path

FOLDER, VARIABLE = "tron_plugins", "TRON_PLUGINS"


def _files() -> list[Path]:
    named = [expand_path(name) for name in os.environ.get(VARIABLE, "").split(os.pathsep) if name]
    for folder in named:
        if not os.path.isdir(folder):
            warnings.warn(
                f"{VARIABLE} names {folder}, which is not a folder", InputWarning, stacklevel=2
            )
    return [file for folder in [Path(FOLDER), *named] for file in sorted(folder.glob("[!_.]*.py"))]


def _load(point: EntryPoint) -> Any:
    try:
        return point.load()
    except (Exception, SystemExit) as error:
        raise InputError(f"the entry point {point.value} raised {describe(error)}") from error


def agent_class(module: ModuleType, file: str) -> type[Agent]:
    """The one subclass of Agent that a file defines, apart from its bases."""
    classes = {v for v in vars(module).values() if inspect.isclass(v) and issubclass(v, Agent)}
    mine = [kind for kind in classes if kind.__module__ == module.__name__]
    leaves = [kind for kind in mine if not any(kind in other.__mro__[1:] for other in mine)]
    return only(leaves, file, "subclass of tron_agents.Agent, or name a factory")


def _class_in(file: Path) -> type[Agent]:
    return agent_class(load_module(file), str(file))


def agents() -> dict[str, Callable[[], Callable[..., Any]]]:
    """By name, a function that imports the agent's factory. A file is named by its stem."""
    points = entry_points(group="tron_env.agents")
    return {
        **{point.name.lower(): functools.partial(_load, point) for point in points},
        **{file.stem.lower(): functools.partial(_class_in, file) for file in _files()},
    }


def load_heuristics() -> None:
    """Import all plug-ins, so that the heuristics in them are defined."""
    for point in entry_points(group="tron_env.heuristics"):
        _load(point)
    for file in _files():
        load_module(file)


def function(stem: str, name: str) -> Callable[..., Any] | None:
    """The function `name` in the plug-in file `stem`.py, or else the entry point, or else None."""
    for file in _files():
        if file.stem == stem and callable(found := getattr(load_module(file), name, None)):
            return found  # type: ignore[no-any-return]
    return next(map(_load, entry_points(group="tron_env.functions", name=name)), None)

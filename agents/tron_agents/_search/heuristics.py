"""Choosing a heuristic and its parameters from an agent's settings."""

import inspect
import os
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from tron_agents._user_code import plugins
from tron_agents._user_code.loader import load_module
from tron_env import InputError
from tron_env._core.game import Game, every_game
from tron_env._core.heuristic import (
    DEFINED,
    MAX_WEIGHT,
    Heuristic,
    default_heuristic,
    find_heuristic,
)
from tron_env._util.errors import short_repr, unknown_name
from tron_env._util.validate import check_float


def settings_of(agent: type) -> list[str]:
    """The named arguments of an agent's class."""
    parameters = inspect.signature(agent).parameters.values()
    return [p.name for p in parameters if p.kind != p.VAR_KEYWORD]


class HeuristicChoice:
    """A heuristic (itself, a name, a file, or None for the game's default) and its parameters."""

    def __init__(self, given: object, values: Mapping[str, Any], agent: type) -> None:
        self._chosen = None if given is None else _find(given).frozen()
        self.values = {k: float(v) if isinstance(v, bool) else v for k, v in values.items()}
        if values:
            every_game()  # A plug-in game defines its heuristics when it is imported.
        candidates = [self._chosen] if self._chosen else DEFINED
        parameters = list(dict.fromkeys(name for one in candidates for name in one.defaults))
        for name, value in self.values.items():
            if name not in parameters:
                raise unknown_name("setting", name, settings_of(agent) + parameters)
            check_float(name, value, -MAX_WEIGHT, MAX_WEIGHT)

    def chosen(self, game: Game, default: str) -> Heuristic:
        chosen = self._chosen or default_heuristic(game, default)
        if chosen.games and game.name not in chosen.games:
            plays = " and ".join(chosen.games)
            raise InputError(f"the heuristic {chosen.name} is for {plays}, not for {game.name}")
        return chosen


def _find(given: object) -> Heuristic:
    if isinstance(given, Heuristic):
        return given
    if isinstance(given, os.PathLike) or (isinstance(given, str) and given.lower().endswith(".py")):
        found = _defined_in(load_module(Path(given)))
        if len(found) != 1:
            raise InputError(
                f"{os.fspath(given)}: it must define exactly one function under "
                f"@tron_agents.heuristic(...), but has {len(found)}"
            )
        return found[0]
    if not isinstance(given, str):
        raise InputError(f"heuristic must be a name or a .py file, not {short_repr(given)}")
    if named := named_heuristic(given, typed=True):
        return named
    known = [*(one.name for one in DEFINED), *plugins.heuristics(typed=True)]
    raise unknown_name("heuristic", given, dict.fromkeys(known))


def _defined_in(module: ModuleType) -> list[Heuristic]:
    return [one for one in DEFINED if one.function.__module__ == module.__name__]


def named_heuristic(name: str, typed: bool) -> Heuristic | None:
    """It imports only the plug-ins that define `name`, which was `typed` or else is stored."""
    every_game()  # A plug-in game defines its heuristics when it is imported.
    if not any(one.name == name and one.built_in for one in DEFINED):
        for place in plugins.heuristics(typed).get(name, []):
            plugins.load(place)
    return find_heuristic(name) if any(one.name == name for one in DEFINED) else None

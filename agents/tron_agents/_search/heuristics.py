"""Choosing a heuristic and its parameters from an agent's settings."""

import inspect
import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tron_agents._user_code.loader import load_module, only
from tron_agents._user_code.plugins import load_heuristics
from tron_env import InputError
from tron_env._core.game import Game, every_game
from tron_env._core.heuristic import DEFINED, MAX_WEIGHT, Heuristic, find_heuristic
from tron_env._util.errors import InputWarning, short_repr, unknown_name
from tron_env._util.validate import check_float


def settings_of(agent: type) -> list[str]:
    """The named arguments of an agent's class."""
    parameters = inspect.signature(agent).parameters.values()
    return [p.name for p in parameters if p.kind != p.VAR_KEYWORD]


class HeuristicChoice:
    """A heuristic (itself, a name, a file, or None for the game's default) and its parameters."""

    def __init__(self, given: object, values: Mapping[str, Any], agent: type) -> None:
        self._chosen = None if given is None else _find(given)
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
        chosen = self._chosen or _default(game, default)
        if chosen.games and game.name not in chosen.games:
            plays = " and ".join(chosen.games)
            raise InputError(f"the heuristic {chosen.name} is for {plays}, not for {game.name}")
        return chosen


def _default(game: Game, name: str) -> Heuristic:
    """The game's own, which no heuristic of the same name from elsewhere replaces."""
    package = type(game).__module__.partition(".")[0]
    own = [
        one
        for one in DEFINED
        if one.name == name
        and game.name in one.games
        and one.function.__module__.partition(".")[0] == package
    ]
    return own[-1] if own else find_heuristic(name)


def _find(given: object) -> Heuristic:
    if isinstance(given, Heuristic):
        return given
    if isinstance(given, os.PathLike) or (isinstance(given, str) and given.lower().endswith(".py")):
        module = load_module(Path(given))
        own = f"heuristic {module.__name__}."
        found = [one for one in DEFINED if one.tag.startswith(own)]
        return only(found, os.fspath(given), "function under @tron_agents.heuristic(...)")
    if not isinstance(given, str):
        raise InputError(f"heuristic must be a name or a .py file, not {short_repr(given)}")
    if all(one.name != given for one in DEFINED):
        every_game()
        load_heuristics()
    chosen = find_heuristic(given)
    _warn_of_namesakes(chosen)
    return chosen


def _warn_of_namesakes(chosen: Heuristic) -> None:
    """Defining one again in the same place, as in a notebook, is no clash."""
    others = {_origin(one) for one in DEFINED if one.name == chosen.name} - {_origin(chosen)}
    if others:
        warnings.warn(
            f"heuristic={chosen.name} is the one in {_origin(chosen)}, not the one in "
            f"{' or '.join(sorted(others))}; rename one, or give its file",
            InputWarning,
            stacklevel=2,
        )


def _origin(heuristic: Heuristic) -> str:
    module = heuristic.function.__module__
    return module if module == "__main__" else heuristic.function.__code__.co_filename

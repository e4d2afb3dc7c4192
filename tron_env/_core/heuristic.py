"""Heuristics: compiled static evaluation functions with named parameters."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import cloudpickle
import numpy as np

from tron_env._core.game import Game
from tron_env._core.hooks import evaluate
from tron_env._jit import OWN_PACKAGES, Array, identity, record, snapshot, variant
from tron_env._util.errors import InputError, short_repr
from tron_env._util.validate import check_choice, check_float

MAX_WEIGHT = 1e6


@dataclass(frozen=True)
class Heuristic:
    """A static evaluation function, as `heuristic` registers it. Agents take it as `heuristic=`.

    Attributes:
        name: Its name in a spec.
        games: The games that it scores.
        defaults: Its parameters, with their default values.
    """

    name: str
    games: Sequence[str]
    defaults: Mapping[str, float]
    tag: str
    function: Callable[..., float]

    @property
    def built_in(self) -> bool:
        return self.function.__module__.startswith(OWN_PACKAGES)

    @property
    def origin(self) -> str:
        """Where it is defined. All the cells of a notebook are one place."""
        module = self.function.__module__
        return module if module == "__main__" else self.function.__code__.co_filename

    def frozen(self) -> "Heuristic":
        """This heuristic with the globals that it and its helpers read now, for good."""
        if self.tag in _COMPILED:
            return self
        tag = f"{self.tag} {identity(self.function)[:32]}"
        if tag not in _COMPILED:
            _register(tag, snapshot(self.function))
        return replace(self, tag=tag, function=_COMPILED[tag])

    def __reduce__(self) -> tuple[Any, ...]:
        """A user's heuristic travels by value, with the globals that it reads."""
        if self.built_in:
            return _find_built_in, (self.name,)
        frozen = self.frozen()
        pickled = cloudpickle.dumps(frozen.function)
        return _restore, (self.name, self.games, self.defaults, frozen.tag, pickled)

    def weights_record(self, given: Mapping[str, Any]) -> Array:
        """[1] the record that selects this heuristic in kernels, and holds its parameters."""
        weights = np.zeros(1, record(self.frozen().tag, **dict.fromkeys(self.defaults, np.float64)))
        for name, value in {**self.defaults, **given}.items():
            check_choice(f"parameter of {self.name}", name, self.defaults)
            weights[name] = check_float(name, value, -MAX_WEIGHT, MAX_WEIGHT)
        return weights


DEFINED: list[Heuristic] = []
_COMPILED: dict[str, Callable[..., float]] = {}  # the variants of `evaluate`, by their tags


def find_heuristic(name: str) -> Heuristic:
    """The heuristic of that name. One that is defined again in the same place replaces the old."""
    check_choice("heuristic", name, dict.fromkeys(one.name for one in DEFINED))
    found = {one.origin: one for one in DEFINED if one.name == name}
    if len(found) > 1:
        places = sorted("tron-env" if one.built_in else one.origin for one in found.values())
        raise InputError(
            f"there is a heuristic {name} in {' and in '.join(places)}; "
            "rename one, or give its file as heuristic=FILE.py"
        )
    return found.popitem()[1]


def default_heuristic(game: Game, name: str) -> Heuristic:
    """The heuristic that `game` names, which no namesake from another package replaces."""
    package = type(game).__module__.partition(".")[0]
    for one in reversed(DEFINED):
        is_own = one.built_in or one.function.__module__.partition(".")[0] == package
        if one.name == name and is_own and game.name in (one.games or [game.name]):
            return one
    return find_heuristic(name)


def heuristic(*games: str, **defaults: float) -> Callable[[Callable[..., float]], Heuristic]:
    """Register a static evaluation function, under the function's name.

    The function is `function(weights, state, seat) -> float`, and numba compiles it. It is called
    for seats that are still playing in unfinished games. 0 is even, and more is better for `seat`.
    An agent keeps the values that the function's globals had when the agent was made.

    Args:
        *games: The names of the games that it evaluates. With none, it is for every game.
        **defaults: Its parameters and their default values. It reads them as fields of `weights`,
            and an agent's settings override them.

    Returns:
        A decorator. Specs then select the function by its name, as in `greedy:heuristic=NAME`.

    Raises:
        InputError: If a game is not a name, as when the decorator is used without parentheses.
    """
    if not all(isinstance(game, str) for game in games):
        raise InputError('heuristic takes the names of games, as in @heuristic("tron")')

    def define(function: Callable[..., float]) -> Heuristic:
        if not inspect.isfunction(function):
            raise InputError(f"expected an undecorated function, not {short_repr(function)}")
        tag = f"heuristic {function.__module__}.{function.__name__}"
        defined = Heuristic(function.__name__, games, defaults, tag, function)
        if defined.built_in:
            _register(tag, function)
        DEFINED.append(defined)
        return defined

    return define


def _register(tag: str, function: Callable[..., float]) -> None:
    _COMPILED[tag] = variant(evaluate, tag)(function)


def _find_built_in(name: str) -> Heuristic:
    return next(one for one in DEFINED if one.built_in and one.name == name)


def _restore(
    name: str, games: Sequence[str], defaults: Mapping[str, float], tag: str, pickled: bytes
) -> Heuristic:
    if tag not in _COMPILED:
        _register(tag, cloudpickle.loads(pickled))
    return Heuristic(name, games, defaults, tag, _COMPILED[tag])

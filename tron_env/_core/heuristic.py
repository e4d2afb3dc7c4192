"""Heuristics: compiled static evaluation functions with named parameters."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import cloudpickle
import numpy as np

from tron_env._core.hooks import evaluate
from tron_env._jit import OWN_PACKAGES, Array, record, variant
from tron_env._util.errors import InputError
from tron_env._util.validate import check_choice, check_float

MAX_WEIGHT = 1e6


@dataclass(frozen=True)
class Heuristic:
    """A static evaluation function, as `heuristic` registers it."""

    name: str
    games: Sequence[str]
    defaults: Mapping[str, float]
    tag: str
    function: Callable[..., float]

    @property
    def built_in(self) -> bool:
        return self.function.__module__.startswith(OWN_PACKAGES)

    def __reduce__(self) -> tuple[Any, ...]:
        """In another process it is found by its tag, or else defined anew."""
        if self.built_in:
            return find_heuristic, (self.name,)
        return _restore, (self.tag, cloudpickle.dumps(self.function), self.games, self.defaults)

    def weights_record(self, given: Mapping[str, Any]) -> Array:
        """[1] the record that selects this heuristic in kernels, and holds its parameters."""
        weights = np.zeros(1, record(self.tag, **dict.fromkeys(self.defaults, np.float64)))
        for name, value in {**self.defaults, **given}.items():
            check_choice(f"parameter of {self.name}", name, self.defaults)
            weights[name] = check_float(name, value, -MAX_WEIGHT, MAX_WEIGHT)
        return weights


DEFINED: list[Heuristic] = []


def find_heuristic(name: str) -> Heuristic:
    """The built-in heuristic of that name, or else the one defined last."""
    known: dict[str, Heuristic] = {}
    for one in DEFINED:
        if one.name not in known or not known[one.name].built_in:
            known[one.name] = one
    return known[check_choice("heuristic", name, known)]


def heuristic(*games: str, **defaults: float) -> Callable[[Callable[..., float]], Heuristic]:
    """Register a static evaluation function, under the function's name.

    The function is `function(weights, state, seat) -> float`, and numba compiles it. It is called
    for seats that are still playing in unfinished games. 0 is even, and more is better for `seat`.

    Args:
        *games: The names of the games that it evaluates. With none, it is for every game.
        **defaults: Its parameters and their default values. It reads them as fields of `weights`,
            and an agent's settings override them.

    Returns:
        A decorator. Give its result, or the function's name, as an agent's `heuristic`.

    Raises:
        InputError: If a game is not a name, as when the decorator is used without parentheses.
    """
    if not all(isinstance(game, str) for game in games):
        raise InputError('heuristic takes the names of games, as in @heuristic("tron")')

    def register(function: Callable[..., float]) -> Heuristic:
        name = function.__name__
        tag = f"heuristic {function.__module__}.{name}"
        while any(known.tag == tag for known in DEFINED):
            tag += "'"  # Redefined, as in a notebook. The old tag selects the old code.
        variant(evaluate, tag)(function)
        DEFINED.append(made := Heuristic(name, games, defaults, tag, function))
        return made

    return register


def _restore(
    tag: str, function: bytes, games: Sequence[str], defaults: Mapping[str, float]
) -> Heuristic:
    known = [one for one in DEFINED if one.tag == tag]
    return known[0] if known else heuristic(*games, **defaults)(cloudpickle.loads(function))

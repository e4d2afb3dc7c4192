"""Heuristics: compiled functions with named parameters that say how good a position looks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import cloudpickle
import numpy as np

from tron_env._core.hooks import evaluate
from tron_env._jit import Array, record, variant
from tron_env._util.validate import check_choice, check_float

MAX_WEIGHT = 1e6
_BUILT_IN = ("heuristic tron_env.", "heuristic tron_agents.")


@dataclass(frozen=True)
class Heuristic:
    name: str
    games: Sequence[str]
    defaults: Mapping[str, float]
    tag: str
    function: Callable[..., float]

    def __reduce__(self) -> tuple[Any, ...]:
        """In another process it is found by its tag, or else defined anew."""
        if self.tag.startswith(_BUILT_IN):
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
    """The latest of that name, unless it is the name of a built-in one."""
    known: dict[str, Heuristic] = {}
    for one in DEFINED:
        if one.name not in known or not known[one.name].tag.startswith(_BUILT_IN):
            known[one.name] = one
    return known[check_choice("heuristic", name, known)]


def heuristic(*games: str, **defaults: float) -> Callable[[Callable[..., float]], Heuristic]:
    """Make `function(weights, state, seat) -> float` a heuristic, under the function's name.

    It is compiled by numba, reads its parameters as fields of `weights`, and is called for playing
    seats in unfinished games. 0 is even, and more is better for `seat`.
    """

    def register(function: Callable[..., float]) -> Heuristic:
        name = function.__name__
        tag = f"heuristic {function.__module__}.{name}"
        while any(known.tag == tag for known in DEFINED):
            tag += "'"  # Defined again, as in a notebook: the old one's code is compiled already.
        variant(evaluate, tag)(function)
        DEFINED.append(made := Heuristic(name, games, defaults, tag, function))
        return made

    return register


def _restore(
    tag: str, function: bytes, games: Sequence[str], defaults: Mapping[str, float]
) -> Heuristic:
    known = [one for one in DEFINED if one.tag == tag]
    return known[0] if known else heuristic(*games, **defaults)(cloudpickle.loads(function))

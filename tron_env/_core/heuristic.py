"""Heuristics: compiled static evaluation functions with named parameters."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import cloudpickle
import numpy as np

from tron_env._core.hooks import evaluate
from tron_env._jit import OWN_PACKAGES, Array, fingerprint, record, variant
from tron_env._util.errors import InputError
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
    digests: set[str] = field(default_factory=set, compare=False)  # those it was pickled with

    @property
    def built_in(self) -> bool:
        return self.function.__module__.startswith(OWN_PACKAGES)

    def __reduce__(self) -> tuple[Any, ...]:
        """Unpickling finds a heuristic with the same code and values, or else defines one."""
        if self.built_in:
            return find_heuristic, (self.name,)
        pickled = cloudpickle.dumps(self.function)
        digest = fingerprint(self.function) or hashlib.sha256(pickled).hexdigest()
        self.digests.add(digest)
        return _restore, (self.name, self.games, self.defaults, digest, pickled)

    def weights_record(self, given: Mapping[str, Any]) -> Array:
        """[1] the record that selects this heuristic in kernels, and holds its parameters."""
        if not self.built_in:
            fingerprint(self.function)  # Warns if a value changed after it was compiled in.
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
        A decorator. Specs then select the function by its name, as in `greedy:heuristic=NAME`.

    Raises:
        InputError: If a game is not a name, as when the decorator is used without parentheses.
    """
    if not all(isinstance(game, str) for game in games):
        raise InputError('heuristic takes the names of games, as in @heuristic("tron")')

    return lambda function: _define("heuristic", function, games, defaults)


def _define(
    kind: str, function: Callable[..., float], games: Sequence[str], defaults: Mapping[str, float]
) -> Heuristic:
    tag = f"{kind} {function.__module__}.{function.__name__}"
    while any(known.tag == tag for known in DEFINED):
        tag += "'"  # Redefined, as in a notebook. The old tag selects the old code.
    variant(evaluate, tag)(function)
    DEFINED.append(Heuristic(function.__name__, games, defaults, tag, function))
    return DEFINED[-1]


def _restore(
    name: str, games: Sequence[str], defaults: Mapping[str, float], digest: str, pickled: bytes
) -> Heuristic:
    for known in reversed(DEFINED):
        alike = (known.name, known.games, known.defaults) == (name, games, defaults)
        if alike and (digest in known.digests or digest == fingerprint(known.function)):
            return known
    restored = _define("unpickled heuristic", cloudpickle.loads(pickled), games, defaults)
    restored.digests.add(digest)
    return restored

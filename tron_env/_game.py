"""The Python half of the game interface, and the registry. `_rules` has the kernel half."""

import functools
import importlib
import inspect
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from tron_env import _games
from tron_env._drawing import Drawing
from tron_env._errors import one_of, unknown
from tron_env._jit import Array


@dataclass(frozen=True)
class Setup:
    """How games begin. Each new game draws one source, and the `start` hook makes its state."""

    sources: Array  # [S] records whose field `state` is a game's state
    names: Sequence[str]  # [S]

    @property
    def state(self) -> Array:
        """[1] a state with the type, size and players of all those that begin here."""
        return self.sources["state"][:1]


@dataclass(frozen=True)
class View:
    """An observation and an action mode: how a seat sees the game and answers it."""

    observation: str
    actions: str
    record: Array  # [1] its tags choose the variants of `observe`, `decode` and `encode`
    shape: tuple[int, ...]
    dtype: type[np.uint8] | type[np.float32]
    low: float = 0.0
    high: float = 1.0
    whole_board: bool = True  # whether its layout depends on the size of the board and the players

    @property
    def size(self) -> int:
        return int(np.prod(self.shape))

    def space(self) -> Box:
        return Box(self.low, self.high, self.shape, self.dtype)


class Game(ABC):
    """A rule set. Wherever a method takes or returns a state, it is an array of one record."""

    name: str
    simultaneous: bool = False
    action_names: Sequence[str]
    observations: Sequence[str]  # the first is the default
    action_modes: Sequence[str] = ("absolute",)
    heuristic: str  # the name of the default
    suite: Mapping[str, Any] = {}  # the options of the evaluation suite
    symmetries: int = 1

    @abstractmethod
    def setup(self, *args: Any, **options: Any) -> Setup:
        """Check the game's own options, which are this method's keyword arguments."""

    @abstractmethod
    def view(self, state: Array, observation: str, actions: str) -> View: ...

    @abstractmethod
    def to_text(self, state: Array) -> str: ...

    @abstractmethod
    def from_text(self, text: str) -> Array: ...

    @abstractmethod
    def draw(self, state: Array) -> Drawing: ...

    def fit(self, state: Array, like: Array) -> Array:
        """`state` as it is held in a batch of states `like` this one, if that is possible."""
        return state

    def options_like(self, state: Array) -> dict[str, Any]:
        """The options for a batch that holds states like this one as they are."""
        return {}

    def broken_rule(self, state: Array, seat: int, action: int) -> str:
        """Why an illegal action is illegal."""
        return "the rules do not allow it here"

    def fair_options(self, options: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
        """The options for matches: one set for each map, with starts that favour nobody."""
        yield dict(options)

    def steps_in_a_round(self, players: int) -> int:
        """The number of steps that one unit of search depth stands for."""
        return 1

    def transform(self, state: Array, index: int) -> Array:
        return state

    def transform_actions(self, view: View, index: int) -> Array:
        """[A] the action that each one becomes."""
        return np.arange(len(self.action_names))

    def transform_observations(self, view: View, index: int, like: Array, seen: Array) -> Array:
        """[B, ...] observations of states `like` this one, as those of the transformed states."""
        return seen

    def check_options(self, options: Mapping[str, Any], others: Sequence[str] = ()) -> None:
        """Refuse a mistyped option, which may have been meant as one of `others`."""
        known = inspect.signature(self.setup).parameters
        for option in options:
            if option not in known:
                raise unknown(f"{self.name} option", option, [*known, *others])

    def checked_setup(self, options: Mapping[str, Any], others: Sequence[str] = ()) -> Setup:
        self.check_options(options, others)
        return self.setup(**options)

    def checked_view(self, state: Array, observation: str | None, actions: str | None) -> View:
        """`view`, where None is the default."""
        observation = self.observations[0] if observation is None else observation
        actions = self.action_modes[0] if actions is None else actions
        return self.view(
            state,
            one_of("observation", observation, self.observations),
            one_of("action mode", actions, self.action_modes),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return find_game, (self.name,)


@functools.cache
def games() -> dict[str, Game]:
    """Every folder under `_games` lists its rule sets as `GAMES`."""
    folders = [f"{_games.__name__}.{m.name}" for m in pkgutil.iter_modules(_games.__path__)]
    return {game.name: game for folder in folders for game in importlib.import_module(folder).GAMES}


def find_game(name: str) -> Game:
    return games()[one_of("game", name, games())]

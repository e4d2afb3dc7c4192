"""The Python half of the game interface, and the registry. `_rules` has the kernel half."""

import contextlib
import functools
import importlib
import inspect
import math
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import EntryPoint, entry_points
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from tron_env._core.hooks import players_of
from tron_env._jit import Array, record
from tron_env._util.drawing import Drawing, Point
from tron_env._util.errors import InputError, short_repr, unknown_name
from tron_env._util.validate import check_choice

DEFAULT_GAME = "tron"
_GAMES_PACKAGE = "tron_env._games"


@dataclass(frozen=True)
class Setup:
    """How games begin. Each new game draws one source, and the `start` hook makes its state."""

    sources: Array  # [S] records whose field `state` is a game's state
    names: Sequence[str]  # [S]

    @staticmethod
    def fixed(state: Array, name: str) -> "Setup":
        """Every game begins from this state."""
        sources = np.zeros(1, record(state=state.dtype))
        sources["state"] = state
        return Setup(sources, [name])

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
        return math.prod(self.shape)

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
    search_heuristic: str | None = None  # that for alpha-beta, if it is another
    fixed_start: bool = True  # whether the options alone decide how a game begins
    keys: Mapping[str, str] = {}  # for the web page: the action of each key on a keyboard
    maps: Sequence[str] = ()  # for the web page: values of the option `map`, the default first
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

    def prompt(self, state: Array) -> str:
        """What an active seat is to do, for people."""
        return "move"

    def clicks(self, state: Array, seat: int, action: int) -> list[Point]:
        """The points of the drawing that people click for an action. With none it is a button."""
        return []

    def find_maps(self, source: str) -> Mapping[str, object]:
        """For a game that has `maps`: by name, the values of `map` that `source` stands for."""
        raise NotImplementedError

    def read_map(self, text: str, name: str) -> object:
        """For a game that has `maps`: the value of `map` for a file's text."""
        raise NotImplementedError

    def pack(self, state: Array) -> bytes:
        """Bytes that are equal just for equal states."""
        return state.tobytes()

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

    def canonical(self, state: Array) -> Array:
        """The symmetric image of `state` with the least `pack`."""
        return min((self.transform(state, k) for k in range(self.symmetries)), key=self.pack)

    def transform_actions(self, view: View, index: int) -> Array:
        """[A] the action that each one becomes."""
        return np.arange(len(self.action_names))

    def transform_observations(self, view: View, index: int, like: Array, seen: Array) -> Array:
        """[B, ...] observations of states `like` this one, as those of the transformed states."""
        return seen

    @functools.cached_property
    def options(self) -> Mapping[str, Any]:
        """The game's own, with their defaults."""
        return {k: p.default for k, p in inspect.signature(self.setup).parameters.items()}

    @functools.cached_property
    def action_ids(self) -> Mapping[str, int]:
        return {name.lower(): number for number, name in enumerate(self.action_names)}

    def check_options(self, options: Mapping[str, Any], others: Sequence[str] = ()) -> None:
        """Refuse a mistyped option, which may have been meant as one of `others`."""
        known = ["players", *self.options]
        for option in options:
            if option not in known:
                raise unknown_name(f"{self.name} option", option, dict.fromkeys([*known, *others]))

    def checked_setup(self, options: Mapping[str, Any], others: Sequence[str] = ()) -> Setup:
        self.check_options(options, others)
        setup = self.setup(**{k: v for k, v in options.items() if k in self.options})
        wanted, players = options.get("players"), players_of(setup.state)
        if wanted not in (None, players):
            raise InputError(f"{self.name} is for {players} players, not {short_repr(wanted)}")
        return setup

    def checked_view(self, state: Array, observation: str | None, actions: str | None) -> View:
        """`view`, where None is the default."""
        observation = self.observations[0] if observation is None else observation
        actions = self.action_modes[0] if actions is None else actions
        return self.view(
            state,
            check_choice("observation", observation, self.observations),
            check_choice("action mode", actions, self.action_modes),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return find_game, (self.name,)


@functools.cache
def _built_in() -> dict[str, Game]:
    """Every folder under `_games` lists its rule sets as `GAMES`."""
    path = importlib.import_module(_GAMES_PACKAGE).__path__
    folders = [module.name for module in pkgutil.iter_modules(path, f"{_GAMES_PACKAGE}.")]
    return {game.name: game for folder in folders for game in importlib.import_module(folder).GAMES}


@functools.cache
def _plugged_in() -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group="tron_env.games")}


def game_names() -> list[str]:
    return list({**_built_in(), **_plugged_in()})


@functools.cache
def _load(name: str) -> Game:
    point = _plugged_in()[name]
    try:
        game = point.load()()
    except Exception as error:
        raise InputError(f"the game {name!r} from {point.value} raised {error!r}") from error
    if not isinstance(game, Game) or game.name != name:
        raise InputError(f"the entry point {point.value} must be a Game whose name is {name!r}")
    return game


def find_game(name: str) -> Game:
    return _built_in().get(check_choice("game", name, game_names())) or _load(name)


def every_game() -> list[Game]:
    """With those of other packages that can be imported."""
    found = []
    for name in game_names():
        with contextlib.suppress(InputError):
            found.append(find_game(name))
    return found

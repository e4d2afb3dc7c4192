"""The Python half of the game interface, and the registry. `hooks` has the kernel half."""

import contextlib
import functools
import importlib
import inspect
import math
import pkgutil
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Protocol, TypeVar

import numpy as np
from gymnasium.spaces import Box

from tron_env._core.board_graph import BoardGraph
from tron_env._core.hooks import players_of
from tron_env._jit import OWN_PACKAGES, Array, check_unchanged, record
from tron_env._util.drawing import Drawing, Point
from tron_env._util.errors import InputError, short_repr, unknown_name
from tron_env._util.validate import check_choice, check_int

DEFAULT_GAME = "tron"
_GAMES_PACKAGE = "tron_env._games"
_RADIUS = ":radius="
_Option = TypeVar("_Option")
Ending = tuple[int, str, Point | None]  # a seat, what it did, and where


@dataclass(frozen=True)
class Setup:
    """How games begin. Each new game draws one source, and the `start` hook makes its state.

    Attributes:
        sources: [S] records whose field `state` is a game's state.
        names: [S] their names, which become `Position.map_name`.
    """

    sources: Array
    names: Sequence[str]

    @staticmethod
    def fixed(state: Array, name: str) -> "Setup":
        """A setup in which every game begins from the same state.

        Args:
            state: [1] that state.
            name: Its name in reports, such as the size of the board.

        Returns:
            A setup with one source.
        """
        sources = np.zeros(1, record(state=state.dtype))
        sources["state"] = state
        return Setup(sources, [name])

    @property
    def state(self) -> Array:
        """[1] a state with the dtype, size and players of all games that begin here."""
        return self.sources["state"][:1]


class ViewFunction(Protocol):
    """A user's observation function. It is still a value for the option `observation`."""

    def __call__(self, states: Any) -> Any: ...

    def on_records(self, records: Array, threads: int) -> Array:
        """Its checked result [N, P, ...] for N states."""


@dataclass(frozen=True)
class View:
    """An observation type together with an action mode.

    Attributes:
        observation: The name of the observation, with its radius if any: "ego:radius=5".
        actions: The name of the action mode.
        record: [1] a record whose tags select the variant of the `observe` hook.
        shape: The shape of one seat's observation.
        dtype: `np.uint8` or `np.float32`.
        low: The least value in an observation.
        high: The greatest.
        whole_board: Whether the layout depends on the board size and the number of players.
        radius: How far a seat sees, or None if it sees the whole state.
        function: For `observation=f`: what observes in place of the hook. Games leave it out.
        version: Raise it when the values change their meaning. Checkpoints record it.
    """

    observation: str
    actions: str
    record: Array
    shape: tuple[int, ...]
    dtype: type[np.uint8] | type[np.float32]
    low: float = 0.0
    high: float = 1.0
    whole_board: bool = True
    radius: int | None = None
    function: ViewFunction | None = None
    version: int = 1

    @property
    def size(self) -> int:
        """The number of values in one observation."""
        return math.prod(self.shape)

    def space(self) -> Box:
        """The observation space.

        Returns:
            A new `Box` for one seat.
        """
        return Box(self.low, self.high, self.shape, self.dtype)


def with_radius(observation: _Option, radius: int | None) -> _Option | str:
    """The one name that stands for an observation and its radius, such as "ego:radius=5"."""
    if radius is None:
        return observation
    if not isinstance(observation, str) or _RADIUS in observation:
        raise InputError(f"radius works only with observation='ego', not {short_repr(observation)}")
    return f"{observation}{_RADIUS}{short_repr(check_int('radius', radius, 1, None))}"


def split_radius(observation: Any) -> tuple[Any, int | None]:
    """The inverse of `with_radius`."""
    match = re.fullmatch(f"(.*){_RADIUS}([0-9]{{1,9}})", str(observation))
    return (match[1], int(match[2])) if match else (observation, None)


class Game(ABC):
    """A rule set. Subclass it, set the attributes and define the abstract methods.

    Wherever a method takes or returns a state, it is an array of one record, as made by
    `np.zeros(1, state_record(...))`.

    Attributes:
        name: The value of `game=`, and the name of the entry point.
        simultaneous: Whether all playing seats act at once.
        action_names: [A] each action in the game's notation.
        observations: The names of the observations, the default first.
        action_modes: The names of the action modes, "absolute" first.
        heuristic: The name of the default heuristic.
        search_heuristic: That for alpha-beta, if it is another.
        fixed_start: Whether the options alone decide the start position.
        keys: For the web page: the action name for each keyboard key.
        maps: For the web page: values of the option `map`, the default first.
        suite: The options of the evaluation suite.
        symmetries: The number of symmetries, with the identity as number 0.
    """

    name: str
    simultaneous: bool = False
    action_names: Sequence[str]
    observations: Sequence[str]
    action_modes: Sequence[str] = ("absolute",)
    heuristic: str
    search_heuristic: str | None = None
    fixed_start: bool = True
    keys: Mapping[str, str] = {}
    maps: Sequence[str] = ()
    suite: Mapping[str, Any] = {}
    symmetries: int = 1

    @abstractmethod
    def setup(self, *args: Any, **options: Any) -> Setup:
        """Check the game's options and build its start positions.

        Args:
            *args: Unused: options are passed by keyword.
            **options: The game's own. Declare each as a named parameter with a default.

        Returns:
            How games begin.

        Raises:
            InputError: If an option is out of range.
        """

    @abstractmethod
    def view(self, state: Array, observation: str, actions: str) -> View:
        """Describe an observation.

        Args:
            state: [1] a state with the board size and players to observe.
            observation: One of `observations`.
            actions: One of `action_modes`.

        Returns:
            Its shape, dtype and kernel record.
        """

    @abstractmethod
    def to_text(self, state: Array) -> str:
        """Write a state in the game's notation.

        Args:
            state: [1] a state.

        Returns:
            Text from which `from_text` restores the same bytes.
        """

    @abstractmethod
    def from_text(self, text: str) -> Array:
        """Read a state. Kernels check no bounds, so refuse whatever they cannot take.

        Args:
            text: As `to_text` writes it.

        Returns:
            [1] the state.

        Raises:
            InputError: If the text is malformed, or the position impossible.
        """

    @abstractmethod
    def draw(self, state: Array) -> Drawing:
        """Draw a state.

        Args:
            state: [1] a state.

        Returns:
            The picture, of one size for a whole game.
        """

    def view_within(self, state: Array, observation: str, actions: str, radius: int) -> View:
        """Describe an observation that shows nothing beyond a radius. By default there is none.

        Args:
            state: [1] a state with the board size and players to observe.
            observation: One of `observations`.
            actions: One of `action_modes`.
            radius: How far a seat sees.

        Returns:
            A view that has this `radius`, and the name "OBSERVATION:radius=RADIUS".

        Raises:
            InputError: If the observation takes no radius, or not this one.
        """
        raise InputError(f"{self.name} shows the whole board to everyone; leave out the radius")

    def board_graph(self, state: Array, view: View) -> BoardGraph:
        """Say how observations and actions decompose, for the network of the kind "graph".

        Args:
            state: [1] a state with the board size and players to observe.
            view: A view of this game.

        Returns:
            The points, their groups, and the terms of each action in the view's action mode.

        Raises:
            InputError: By default, and for an observation that has no values for each point.
        """
        raise InputError(f"{self.name} does not factor its actions by points; use another kind")

    def prompt(self, state: Array) -> str:
        """Tell a human player what to do.

        Args:
            state: [1] a state.

        Returns:
            A verb phrase, such as "place a ring".
        """
        return "move"

    def clicks(self, state: Array, seat: int, action: int) -> list[Point]:
        """Say where a human player clicks for an action.

        Args:
            state: [1] a state.
            seat: An active seat.
            action: A legal action.

        Returns:
            Points (x, y) of the drawing, in order. With none, the action gets a button.
        """
        return []

    def captures(self, state: Array, seat: int, action: int) -> list[Point]:
        """Say which pieces an action takes off the board. The web page highlights them.

        Args:
            state: [1] a state.
            seat: An active seat.
            action: A legal action.

        Returns:
            Points (x, y) of the drawing. A click on any of them then stands for the action.
        """
        return []

    def locate(self, state: Array, seat: int) -> Point | None:
        """Say where a seat is, such as its head in Tron.

        Args:
            state: [1] a state.
            seat: Any seat.

        Returns:
            A point (x, y) of the drawing, or None in a game where a seat has no one place.
        """
        return None

    def explain(self, before: Array, actions: Mapping[int, int], after: Array) -> list[Ending]:
        """Say why a step put seats out or ended the game. By default it names the last moves.

        Args:
            before: [1] the state before the step.
            actions: By seat, the legal actions of the step.
            after: [1] the state after it.

        Returns:
            For each cause: a seat, what it did, such as "hit a wall", and the point of the drawing
                to mark, or None. It is empty for a step that put nobody out.
        """
        if before["playing"][0] == after["playing"][0]:
            return []
        endings: list[Ending] = []
        for seat, action in actions.items():
            points = self.clicks(before, seat, action)
            text = f"played the last move, {self.action_names[action]}"
            endings.append((seat, text, points[-1] if points else None))
        return endings

    def find_maps(self, source: str) -> Mapping[str, object]:
        """List the maps in a source. Needed only by a game that has `maps`.

        Args:
            source: A file, a folder or a built-in name.

        Returns:
            Values of the option `map`, by name.

        Raises:
            InputError: If the source is missing or malformed.
        """
        raise NotImplementedError

    def map_of(self, state: Array, name: str) -> object:
        """Recover the map of a recorded game. Used only for a game that has `maps`.

        Args:
            state: [1] the game's start.
            name: The name of its map.

        Returns:
            A value of the option `map` that needs no file, by default `name`.
        """
        return name

    def read_map(self, text: str, name: str) -> object:
        """Read an uploaded map. Needed only by a game that has `maps`.

        Args:
            text: The file's content.
            name: The file's name.

        Returns:
            A value of the option `map`.

        Raises:
            InputError: If the text is no map.
        """
        raise NotImplementedError

    def pack(self, state: Array) -> bytes:
        """Serialise a state, for `Position.key`.

        Args:
            state: [1] a state.

        Returns:
            Bytes that are equal only for equal states.
        """
        return state.tobytes()

    def fit(self, state: Array, like: Array) -> Array:
        """Convert a state to a batch's layout, such as by padding its board.

        Args:
            state: [1] a state.
            like: [1] a state of the batch.

        Returns:
            [1] the state with the dtype and size of `like`.

        Raises:
            InputError: If it cannot be converted.
        """
        return state

    def options_like(self, state: Array) -> dict[str, Any]:
        """Recover the options that decide a state's layout.

        Args:
            state: [1] a state.

        Returns:
            Options for a batch that holds such states unconverted.
        """
        return {}

    def broken_rule(self, state: Array, seat: int, action: int) -> str:
        """Explain an illegal action.

        Args:
            state: [1] a state.
            seat: An active seat.
            action: An illegal action that is in range.

        Returns:
            The rule that it breaks, for an error message.
        """
        return "the rules do not allow it here"

    def view_warning(self, view: View) -> str | None:
        """Check that a policy could learn from a view.

        Args:
            view: A view of this game.

        Returns:
            Why it could not, and what to use instead, or None. `tron train` refuses such a view.
        """
        return None

    def split_moves(self, word: str) -> list[str]:
        """Expand a word of a typed game, where a notation writes several actions as one.

        Args:
            word: Text without spaces.

        Returns:
            The names of its actions, for `Position.parse`; by default the word itself.
        """
        return [word]

    def fair_options(self, options: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
        """Choose the options for a match.

        Args:
            options: The options as the user gave them.

        Yields:
            The options for each map, with starts that favour no seat.
        """
        yield dict(options)

    def teams(self, state: Array) -> tuple[tuple[int, ...], ...]:
        """Say which seats play together. By default each plays for itself.

        Args:
            state: [1] a state.

        Returns:
            The seats of each team, in order. All teams have the same size.
        """
        return tuple((seat,) for seat in range(players_of(state)))

    def steps_in_a_round(self, players: int) -> int:
        """The unit of search depth.

        Args:
            players: The number of seats.

        Returns:
            The number of steps in one unit.
        """
        return 1

    def transform(self, state: Array, index: int) -> Array:
        """Apply a symmetry to a state.

        Args:
            state: [1] a state.
            index: The symmetry, from 0 to `symmetries` - 1.

        Returns:
            [1] the rotated or reflected state.
        """
        return state

    def canonical(self, state: Array) -> Array:
        """The canonical form. Override it only for speed.

        Args:
            state: [1] a state.

        Returns:
            [1] the transformed state with the least `pack`.
        """
        return min((self.transform(state, k) for k in range(self.symmetries)), key=self.pack)

    def transform_actions(self, view: View, index: int) -> Array:
        """Apply a symmetry to the actions.

        Args:
            view: A view of this game.
            index: The symmetry, from 0 to `symmetries` - 1.

        Returns:
            int [A]: what each action becomes, in the view's action mode.
        """
        return np.arange(len(self.action_names))

    def transform_observations(self, view: View, index: int, like: Array, seen: Array) -> Array:
        """Apply a symmetry to observations.

        Args:
            view: A view of this game.
            index: The symmetry, from 0 to `symmetries` - 1.
            like: [1] a state with the layout of the observed ones.
            seen: [B, ...] the observations.

        Returns:
            [B, ...] those of the transformed states.
        """
        return seen

    @functools.cached_property
    def options(self) -> Mapping[str, Any]:
        """The game's own options, with their defaults."""
        return {k: p.default for k, p in inspect.signature(self.setup).parameters.items()}

    @functools.cached_property
    def action_ids(self) -> Mapping[str, int]:
        """The action for each lower-case name that `Position.parse` accepts."""
        return {name.lower(): number for number, name in enumerate(self.action_names)}

    def check_options(self, options: Mapping[str, Any], others: Sequence[str] = ()) -> None:
        """Check the names of options.

        Args:
            options: The options as the user gave them.
            others: The caller's own option names, for suggestions.

        Raises:
            InputError: If the game has no such option.
        """
        known = ["players", *self.options]
        for option in options:
            if option not in known:
                raise unknown_name(f"{self.name} option", option, dict.fromkeys([*known, *others]))

    def checked_setup(self, options: Mapping[str, Any], others: Sequence[str] = ()) -> Setup:
        """Check the options, then call `setup`.

        Args:
            options: The options as the user gave them.
            others: The caller's own option names, for suggestions.

        Returns:
            How games begin.

        Raises:
            InputError: If an option is unknown or out of range.
        """
        self.check_options(options, others)
        if not type(self).__module__.startswith(OWN_PACKAGES):
            check_unchanged(type(self).__module__.partition(".")[0])
        setup = self.setup(**{k: v for k, v in options.items() if k in self.options})
        wanted = options.get("players")
        players = players_of(setup.state)
        if wanted not in (None, players):
            raise InputError(f"{self.name} is for {players} players, not {short_repr(wanted)}")
        return setup

    def checked_view(self, state: Array, observation: object, actions: str | None) -> View:
        """Check the names, then call `view`.

        Args:
            state: [1] a state.
            observation: One of `observations`, perhaps as "ego:radius=5", None for the default,
                or a function of `States`.
            actions: One of `action_modes`, or None for the default.

        Returns:
            The view.

        Raises:
            InputError: If a name is unknown.
        """
        observation = self.observations[0] if observation is None else observation
        actions = self.action_modes[0] if actions is None else actions
        check_choice("action mode", actions, self.action_modes)
        return make_view(observation, self, state, actions)

    def __reduce__(self) -> tuple[Any, ...]:
        return find_game, (self.name,)


@functools.singledispatch
def make_view(observation: object, game: Game, state: Array, actions: str) -> View:
    """The view with a name. `user_functions` adds the case of a function, which needs `States`."""
    name, radius = split_radius(observation)
    check_choice("observation", name, game.observations)
    if radius is None:
        return game.view(state, name, actions)
    return game.view_within(state, name, actions, radius)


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
    """The built-in games, and the plug-in games that load without an error."""
    found = []
    for name in game_names():
        with contextlib.suppress(InputError):
            found.append(find_game(name))
    return found

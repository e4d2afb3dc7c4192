"""`Game`: a rule set, with its options, observations and notation."""

import functools
import inspect
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tron_env._core.board_graph import BoardGraph
from tron_env._core.game.maps import GameMaps
from tron_env._core.game.symmetries import GameSymmetries
from tron_env._core.game.ui import GameUi
from tron_env._core.game.view import View
from tron_env._core.hooks import players_of
from tron_env._jit import Array, record
from tron_env._util.drawing import Drawing
from tron_env._util.errors import InputError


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


class Game(GameUi, GameMaps, GameSymmetries, ABC):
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

    @functools.cached_property
    def options(self) -> Mapping[str, Any]:
        """The game's own options, with their defaults."""
        return {k: p.default for k, p in inspect.signature(self.setup).parameters.items()}

    @functools.cached_property
    def action_ids(self) -> Mapping[str, int]:
        """The action for each lower-case name that `Position.parse` accepts."""
        return {name.lower(): number for number, name in enumerate(self.action_names)}

"""`Position`: one moment of any game, as a value."""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any, Unpack

import numpy as np

from tron_env._core import batch_kernels
from tron_env._core.game import (
    DEFAULT_GAME,
    Game,
    Setup,
    checked_setup,
    checked_view,
    find_game,
    with_radius,
)
from tron_env._core.hooks import MAX_SEATS, players_of
from tron_env._core.options import GameOptions, Observation
from tron_env._core.rng import STREAM, check_seed, seed_streams
from tron_env._core.views import from_view, observe_pairs
from tron_env._jit import Array, specialize
from tron_env._util.drawing import Drawing
from tron_env._util.errors import InputError, unknown_name
from tron_env._util.files import normalize_text
from tron_env._util.validate import check_int

_SEATS = [tuple(seat for seat in range(MAX_SEATS) if bits >> seat & 1) for bits in range(16)]
_NO_ACTIONS = (-1,) * MAX_SEATS


class Position:
    """One moment of a game with P players and A actions: immutable, hashable and picklable.

    Get one from `new_position`, `Position.from_text`, an environment or a `States`.
    """

    __slots__ = ("_bytes", "_dtype", "_game", "_map_name")

    def __init__(self, game: Game, state: Array, map_name: str = "") -> None:
        self._game = game
        self._map_name = map_name
        self._bytes = state.tobytes()
        self._dtype = state.dtype

    @property
    def _record(self) -> Array:
        return np.frombuffer(bytearray(self._bytes), self._dtype)

    @property
    def game(self) -> str:
        """The name of the game."""
        return self._game.name

    @property
    def map_name(self) -> str:
        """The map that the game began on, if that is known. Equality ignores it."""
        return self._map_name

    @property
    def players(self) -> int:
        """The number of seats, P."""
        return players_of(self._record)

    @property
    def teams(self) -> tuple[tuple[int, ...], ...]:
        """The seats of each team. In a game without teams, each seat is one."""
        return self._game.teams(self._record)

    @property
    def active(self) -> tuple[int, ...]:
        """The seats that act now."""
        return self._seats("active")

    @property
    def playing(self) -> tuple[int, ...]:
        """The seats that are still in the game, also those that only wait for their team."""
        return self._seats("playing")

    @property
    def over(self) -> bool:
        """Whether the game has ended."""
        return not self.active

    @property
    def returns(self) -> tuple[float, ...]:
        """Each seat's return, from +1 for first place to -1 for last; 0 while it is playing."""
        return tuple(self._record["returns"][0].tolist())

    def legal(self, seat: int) -> tuple[int, ...]:
        """The actions that `play` accepts from a seat.

        Args:
            seat: From 0 to P - 1.

        Returns:
            Absolute actions, in order; none unless the seat is active.

        Raises:
            InputError: If there is no such seat.
        """
        legal = np.zeros(len(self._game.action_names), bool)
        if check_seat(self, seat) in self.active:
            batch_kernels.mark_legal(self._record, int(seat), legal)
        return tuple(np.flatnonzero(legal).tolist())

    def action_mask(self, seat: int, actions: str | None = None) -> Array:
        """A seat's action mask, as the environments give it.

        Args:
            seat: From 0 to P - 1.
            actions: The action mode, by default "absolute".

        Returns:
            bool [A]: the legal actions, without those that lose at once where others do not (a
                crash in Tron). All true for an inactive seat.

        Raises:
            InputError: If there is no such seat or action mode.
        """
        return self._observe(seat, None, actions)[1]

    def observe(
        self,
        seat: int,
        observation: Observation | None = None,
        actions: str | None = None,
        *,
        radius: int | None = None,
    ) -> Array:
        """What an environment with these options shows to a seat.

        Args:
            seat: From 0 to P - 1.
            observation: One of the game's observations, by default its first, or a function
                `f(states) -> [N, P, ...]`.
            actions: The action mode, which some observations are oriented by.
            radius: With the observation "ego": how far a seat sees, by default the whole map.

        Returns:
            An array in the shape and dtype of that observation's space.

        Raises:
            InputError: If there is no such seat, observation or action mode.
        """
        if callable(observation):
            from tron_env._core.states import States  # It takes a `States`, which holds positions.

            obs = States([self]).observe(observation, actions, radius=radius)
            return np.asarray(obs[0, check_seat(self, seat)])
        return self._observe(seat, with_radius(observation, radius), actions)[0]

    def parse(self, text: str) -> int:
        """Read an action.

        Args:
            text: An action in the game's notation, in either letter case.

        Returns:
            The absolute action, which need not be legal here.

        Raises:
            InputError: If the game has no such action.
        """
        if (wanted := str(text).strip().lower()) not in self._game.action_ids:
            raise unknown_name("action", text, self._game.action_names)
        return self._game.action_ids[wanted]

    def name(self, action: int) -> str:
        """Write an action: the inverse of `parse`.

        Args:
            action: An absolute action, from 0 to A - 1.

        Returns:
            Its name in the game's notation.

        Raises:
            InputError: If it is out of range.
        """
        names = self._game.action_names
        return names[check_int("an action", action, 0, len(names) - 1)]

    def play(self, *actions: int, mode: str | None = None) -> "Position":
        """Take one step.

        Args:
            *actions: One from each active seat, in seat order.
            mode: The action mode: "absolute", which is the default, or "relative".

        Returns:
            The next position.

        Raises:
            InputError: If the game is over, or an action is missing, out of range or illegal.
        """
        count = len(self._game.action_names)
        for action in actions:
            if mode is not None or type(action) is not int or not 0 <= action < count:
                return self.play(*self._absolute(actions, mode))
        state = self._record
        if not _play_kernel(self._dtype)(state, (actions + _NO_ACTIONS)[:MAX_SEATS], len(actions)):
            for seat, action in zip(self.active, self._absolute(actions, None), strict=True):
                check_legal(self, seat, action)
        return Position(self._game, state, self._map_name)

    def forfeit(self, *seats: int) -> "Position":
        """Let seats resign. They tie for the worst place that is still open.

        Args:
            *seats: At least one seat that is playing.

        Returns:
            The next position.

        Raises:
            InputError: If a seat is not playing.
        """
        leaving = {check_seat(self, seat) for seat in seats}
        if not leaving or not leaving <= set(self.playing):
            raise InputError(f"name seats that are playing {self.playing}, not {seats}")
        state = self._record
        batch_kernels.forfeit_one(state, sum(1 << seat for seat in leaving))
        return Position(self._game, state, self._map_name)

    def turns(self) -> Iterator[tuple[tuple[tuple[int, ...], ...], "Position"]]:
        """The successors by whole turns.

        A turn lasts until another seat is active. In a simultaneous game it is one step.

        Yields:
            The steps of a turn, each for `play(*step)`, and the position that it leads to. Each
                position comes once.
        """
        visited = {self}
        waiting: list[tuple[tuple[tuple[int, ...], ...], Position]] = (
            [((), self)] if self.active else []
        )
        while waiting:
            steps, now = waiting.pop()
            for step in itertools.product(*map(now.legal, now.active)):
                if (after := now.play(*step)) not in visited:
                    visited.add(after)
                    if after.active == self.active and not self._game.simultaneous:
                        waiting.append(((*steps, step), after))
                    else:
                        yield (*steps, step), after

    def key(self) -> bytes:
        """An exact key for a table. It may change between versions, so store `to_text()`.

        Returns:
            Bytes that are equal only for equal positions of one game.
        """
        return self._game.pack(self._record)

    def canonical(self) -> "Position":
        """The canonical form.

        Returns:
            The same position for all rotations and reflections of this one.
        """
        return Position(self._game, self._game.canonical(self._record), self._map_name)

    def to_text(self) -> str:
        """Write the position.

        Returns:
            The game's name on a line, and then the position in the game's notation.
        """
        return f"{self.game}\n{self._game.to_text(self._record)}"

    @classmethod
    def from_text(cls, text: str, map_name: str = "") -> "Position":
        """Read a position: the inverse of `to_text`.

        Args:
            text: As `to_text` writes it.
            map_name: The name of its map, which the text does not hold.

        Returns:
            The position.

        Raises:
            InputError: If the text is not a position that the rules allow.
        """
        name, _, rest = normalize_text(text).strip().partition("\n")
        game = find_game(name.strip().lower())
        return cls(game, game.from_text(rest), map_name)

    def _seats(self, field: str) -> tuple[int, ...]:
        """The seats in a one-byte field of bits."""
        return _SEATS[self._bytes[self._dtype.fields[field][1]]]  # type: ignore[index]

    def _absolute(self, actions: tuple[Any, ...], mode: str | None) -> list[int]:
        """The active seats' actions as plain ints, in range and absolute."""
        active = self.active
        if not active:
            raise InputError("the game is over; check `over` before playing")
        if len(actions) != len(active):
            raise InputError(f"give one action for each active seat {active}, not {len(actions)}")
        last = len(self._game.action_names) - 1
        checked = [check_int("an action", action, 0, last) for action in actions]
        if mode is None:
            return checked
        state = self._record
        view = checked_view(self._game, state, None, mode)
        pairs = np.array([(0, seat) for seat in active])
        return list(map(int, from_view(self._game, view, state, pairs, np.array(checked))))

    def _observe(self, seat: int, name: str | None, actions: str | None) -> tuple[Array, Array]:
        state = self._record
        view = checked_view(self._game, state, name, actions)
        obs, masks = observe_pairs(self._game, view, state, np.array([[0, check_seat(self, seat)]]))
        return obs[0], masks[0]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Position):
            return NotImplemented
        return (self.game, self._bytes) == (other.game, other._bytes)

    def __hash__(self) -> int:
        return hash(self._bytes)

    def __reduce__(self) -> tuple[Any, ...]:
        return Position.from_text, (self.to_text(), self._map_name)

    def __str__(self) -> str:
        return self.to_text()

    def __repr__(self) -> str:
        return f"Position.from_text({self.to_text()!r})"


def new_position(
    game: str = DEFAULT_GAME, *, seed: int | None = None, **options: Unpack[GameOptions]
) -> Position:
    """The start of a game.

    Args:
        game: The name of a built-in or plug-in game.
        seed: Decides the map and the starts, where they are random.
        **options: The game's own.

    Returns:
        The position that an environment with this seed and these options begins with.

    Raises:
        InputError: If the game or an option is unknown or out of range.
    """
    rules = find_game(game)
    return start_position(rules, checked_setup(rules, options, ("game", "seed")), check_seed(seed))


def start_position(game: Game, setup: Setup, seed: int = 0) -> Position:
    state = np.zeros(1, setup.state.dtype)
    stream = np.zeros(1, STREAM)
    origin = np.zeros(1, batch_kernels.ORIGIN)
    the_game = np.ones(1, bool)
    seed_streams(stream, np.array([seed]), the_game)
    batch_kernels.begin(setup.sources, state, stream, origin, the_game)
    return Position(game, state, setup.names[origin["source"][0]])


def game_of(position: Position) -> Game:
    return position._game  # noqa: SLF001


def record_of(position: Position) -> Array:
    """[1] a copy of the record that kernels work on."""
    return position._record  # noqa: SLF001


def drawing_of(position: Position) -> Drawing:
    return game_of(position).draw(record_of(position))


def check_seat(position: Position, seat: object) -> int:
    return check_int("a seat", seat, 0, position.players - 1)


def check_legal(position: Position, seat: int, action: Any) -> None:
    """Raise, with the broken rule, unless an active seat may take this absolute action."""
    name = position.name(action)
    state = record_of(position)
    if batch_kernels.first_illegal(state, np.array([[0, seat]]), np.array([int(action)])) == 0:
        rule = game_of(position).broken_rule(state, seat, int(action))
        raise InputError(f"seat {seat} cannot play {name}: {rule}")


@functools.cache
def _play_kernel(dtype: np.dtype[Any]) -> Callable[..., bool]:
    return specialize(batch_kernels.play_one, np.zeros(1, dtype), _NO_ACTIONS, 0)

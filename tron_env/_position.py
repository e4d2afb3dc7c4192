"""`Position`: one moment of any game, as a value."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from tron_env import _stepping
from tron_env._drawing import Drawing
from tron_env._errors import InputError, unknown, whole
from tron_env._files import clean
from tron_env._game import Game, find_game
from tron_env._games import DEFAULT_GAME
from tron_env._jit import Array
from tron_env._random import STREAM, checked_seed, seed_streams
from tron_env._rules import MAX_SEATS, players_of
from tron_env._views import look

_Steps = tuple[tuple[int, ...], ...]


class Position:
    """Immutable, hashable and picklable. Get one from `new_position`, `from_text` or a batch."""

    __slots__ = ("_bytes", "_dtype", "_game", "_map_name")

    def __init__(self, game: Game, state: Array, map_name: str = "") -> None:
        self._game, self._map_name = game, map_name
        self._bytes, self._dtype = state.tobytes(), state.dtype

    @property
    def _state(self) -> Array:
        """A fresh copy of the record."""
        return np.frombuffer(bytearray(self._bytes), self._dtype)

    @property
    def game(self) -> str:
        return self._game.name

    @property
    def map_name(self) -> str:
        """Where the game began, if that is known. Equality ignores it."""
        return self._map_name

    @property
    def players(self) -> int:
        return players_of(self._state)

    @property
    def active(self) -> tuple[int, ...]:
        """The seats that act now."""
        return _seats(self._state["active"][0])

    @property
    def playing(self) -> tuple[int, ...]:
        """The seats whose place is still open."""
        return _seats(self._state["playing"][0])

    @property
    def over(self) -> bool:
        return not self.active

    @property
    def returns(self) -> tuple[float, ...]:
        """For each seat its return, from +1 for first to -1 for last; 0 while it is playing."""
        return tuple(self._state["returns"][0].tolist())

    def legal(self, seat: int) -> tuple[int, ...]:
        """The actions that `play` accepts from `seat`: none unless it is active."""
        legal = np.zeros(len(self._game.action_names), bool)
        if self._seat(seat) in self.active:
            _stepping.mark_legal(self._state, int(seat), legal)
        return tuple(np.flatnonzero(legal).tolist())

    def action_mask(self, seat: int, actions: str | None = None) -> Array:
        """bool [A], as the environments give it: the legal actions worth taking."""
        return self._look(seat, None, actions)[1]

    def observe(
        self, seat: int, observation: str | None = None, actions: str | None = None
    ) -> Array:
        """What an environment with these options shows to `seat`."""
        return self._look(seat, observation, actions)[0]

    def parse(self, text: str) -> int:
        """The id of an action written in the game's notation, in either letter case."""
        if (wanted := str(text).strip().lower()) not in self._game.action_ids:
            raise unknown("action", text, self._game.action_names)
        return self._game.action_ids[wanted]

    def name(self, action: int) -> str:
        """The inverse of `parse`."""
        names = self._game.action_names
        return names[whole("an action", action, 0, len(names) - 1)]

    def play(self, *actions: int) -> "Position":
        """The position after one action from each active seat, in seat order."""
        active, state = self.active, self._state
        if not active:
            raise InputError("the game is over; check `over` before playing")
        if len(actions) != len(active):
            raise InputError(f"give one action for each active seat {active}, not {len(actions)}")
        by_seat = np.zeros(MAX_SEATS, np.int64)
        for seat, action in zip(active, actions, strict=True):
            self._check_legal(seat, action)
            by_seat[seat] = action
        _stepping.play_one(state, by_seat)
        return Position(self._game, state, self._map_name)

    def forfeit(self, *seats: int) -> "Position":
        """The position after these seats give up, tied for the worst place still open."""
        state, leaving = self._state, {self._seat(seat) for seat in seats}
        if not leaving or not leaving <= set(self.playing):
            raise InputError(f"name seats that are playing {self.playing}, not {seats}")
        _stepping.forfeit_one(state, sum(1 << seat for seat in leaving))
        return Position(self._game, state, self._map_name)

    def turns(self) -> Iterator[tuple[_Steps, "Position"]]:
        """Each position that a whole turn can lead to, once, with steps for `play` that get there.

        A turn lasts until another seat is active. In a simultaneous game it is one step.
        """
        seen = {self}
        waiting: list[tuple[_Steps, Position]] = [((), self)] if self.active else []
        while waiting:
            steps, now = waiting.pop()
            for step in itertools.product(*map(now.legal, now.active)):
                if (after := now.play(*step)) not in seen:
                    seen.add(after)
                    if after.active == self.active and not self._game.simultaneous:
                        waiting.append(((*steps, step), after))
                    else:
                        yield (*steps, step), after

    def key(self) -> bytes:
        """Equal just for equal positions of one game. Keys may change, so store `to_text()`."""
        return self._game.pack(self._state)

    def canonical(self) -> "Position":
        """The one of its symmetric images that all of them choose."""
        game = self._game
        images = (game.transform(self._state, index) for index in range(game.symmetries))
        return Position(game, min(images, key=game.pack), self._map_name)

    def to_text(self) -> str:
        return f"{self.game}\n{self._game.to_text(self._state)}"

    @staticmethod
    def from_text(text: str) -> "Position":
        """The inverse of `to_text`."""
        name, _, rest = clean(text).strip().partition("\n")
        game = find_game(name.strip().lower())
        return Position(game, game.from_text(rest))

    def _named(self, map_name: str) -> "Position":
        return Position(self._game, self._state, map_name)

    def _draw(self) -> Drawing:
        return self._game.draw(self._state)

    def _seat(self, seat: object) -> int:
        return whole("a seat", seat, 0, self.players - 1)

    def _check_legal(self, seat: int, action: Any) -> None:
        name, pair = self.name(action), np.array([[0, seat]])
        if _stepping.first_illegal(self._state, pair, np.array([int(action)])) == 0:
            rule = self._game.broken_rule(self._state, seat, int(action))
            raise InputError(f"seat {seat} cannot play {name}: {rule}")

    def _look(self, seat: int, observation: str | None, actions: str | None) -> tuple[Array, Array]:
        state = self._state
        view = self._game.checked_view(state, observation, actions)
        seen, masks = look(self._game, view, state, np.array([[0, self._seat(seat)]]))
        return seen[0], masks[0]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Position):
            return NotImplemented
        return (self.game, self._bytes) == (other.game, other._bytes)

    def __hash__(self) -> int:
        return hash(self._bytes)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self.to_text(), self._map_name)

    def __str__(self) -> str:
        return self.to_text()

    def __repr__(self) -> str:
        return f"Position.from_text({self.to_text()!r})"


def _seats(bits: int) -> tuple[int, ...]:
    return tuple(seat for seat in range(MAX_SEATS) if int(bits) >> seat & 1)


def _restore(text: str, map_name: str) -> Position:
    return Position.from_text(text)._named(map_name)


def new_position(game: str = DEFAULT_GAME, *, seed: int | None = None, **options: Any) -> Position:
    """The start of a game, the same one that an environment with this seed begins with."""
    rules = find_game(game)
    setup = rules.checked_setup(options, ("game", "seed"))
    state, stream = np.zeros(1, setup.state.dtype), np.zeros(1, STREAM)
    origin, chosen = np.zeros(1, _stepping.ORIGIN), np.ones(1, bool)
    seed_streams(stream, np.array([checked_seed(seed)]), chosen)
    _stepping.begin(setup.sources, state, stream, origin, chosen)
    return Position(rules, state, setup.names[origin["source"][0]])

"""`States`: a batch of positions of one game, as a forward model for search and learning."""

from collections.abc import Iterable, Iterator
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tron_env._core import batch_kernels
from tron_env._core.game import Game, View, checked_view, with_radius
from tron_env._core.hooks import MAX_SEATS, players_of
from tron_env._core.options import Observation
from tron_env._core.position import Position, check_legal, game_of, record_of
from tron_env._core.rows import run_rows
from tron_env._core.user_functions import TRIAL_GAMES, function_view
from tron_env._core.views import check_observations, from_view, observe_pairs
from tron_env._jit import Array
from tron_env._util.errors import InputError, error_context, short_repr
from tron_env._util.memory import check_memory
from tron_env._util.threads import check_threads
from tron_env._util.validate import check_array, check_int

_MAX_CACHED_VIEWS = 64
_Indices = slice | list[int] | list[bool] | range | NDArray[Any]
_SEAT_BITS = np.array([[bits >> seat & 1 for seat in range(MAX_SEATS)] for bits in range(16)], bool)


class Layout:
    """What all states in a batch share: the game, the players, the board's size and the threads."""

    def __init__(self, game: Game, example: Array, threads: int = 1) -> None:
        self.game = game
        self.example = join([example[:1]])
        self.threads = threads
        self._views: dict[str, View] = {}

    def view(self, observation: Observation | None = None, actions: str | None = None) -> View:
        """The view for these options, where None is the game's default."""
        # A view keeps its function alive, so no other object gets that id.
        key = repr((id(observation) if callable(observation) else observation, actions))
        if (view := self._views.get(key)) is None:
            if len(self._views) >= _MAX_CACHED_VIEWS:
                self._views.clear()
            if callable(observation):
                trial = wrap_records(self, self.example.repeat(TRIAL_GAMES))
                view = function_view(observation, self.view(None, actions), trial)
            else:
                view = checked_view(self.game, self.example, observation, actions)
            self._views[key] = view
        return view

    def fit(self, game: Game, records: Array) -> Array:
        """`records` of `game` in this layout. A smaller board is padded, if the game can."""
        players = players_of(self.example)
        if (game.name, players_of(records)) != (self.game.name, players):
            raise InputError(
                f"it is {game.name} for {players_of(records)}, but this batch plays "
                f"{self.game.name} for {players}"
            )
        if not len(records):
            return self.example[:0]
        first = game.fit(records[:1], self.example)
        if first.tobytes() == records[:1].tobytes():  # The others have the size of the first.
            return records
        return join(game.fit(records[i : i + 1], self.example) for i in range(len(records)))

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_views": {}}


class States:
    """N positions of one game, with P players and A actions, on which kernels work at once.

    It indexes like a numpy array, except that every selection is a copy: `states[3]` is a
    `Position`, `states[indices]` gathers by a slice or an int or bool array, and
    `states[indices] = other` scatters. Get one from `BatchEnv.states`, or from positions.

    Args:
        positions: At least one, all with the same game and players. Smaller Tron boards are padded
            with walls to the largest, which must be both the widest and the highest.
        threads: The threads that its methods use, and built-in agents that act on it. Batches made
            from this one inherit them. No result depends on their number.

    Raises:
        InputError: If there is no position, if they do not fit one batch, or for bad `threads`.
    """

    __slots__ = ("_layout", "_map_names", "_records")

    def __init__(self, positions: Iterable[Position], threads: int = 1) -> None:
        given = list(positions) if isinstance(positions, Iterable) else []
        if not given or not all(isinstance(one, Position) for one in given):
            raise InputError(f"States takes a list of Positions, not {short_repr(positions)}")
        self._layout = _largest_layout(given)
        _check_count(self._layout, len(given))
        self._layout.threads = check_threads(threads)
        self._records = fit_positions(self._layout, dict(enumerate(given)))
        self._map_names = np.array([one.map_name for one in given], object)

    @property
    def game(self) -> str:
        """The name of the game."""
        return self._layout.game.name

    @property
    def players(self) -> int:
        """The number of seats, P."""
        return players_of(self._records)

    @property
    def teams(self) -> tuple[tuple[int, ...], ...]:
        """The seats of each team. In a game without teams, each seat is one."""
        return self._layout.game.teams(self._layout.example)

    @property
    def active(self) -> Array:
        """bool [N, P]: the seats that act now."""
        return self._seats("active")

    @property
    def playing(self) -> Array:
        """bool [N, P]: the seats that are still in the game."""
        return self._seats("playing")

    @property
    def over(self) -> Array:
        """bool [N]: the games that have ended."""
        return np.asarray(self._records["active"] == 0)

    @property
    def returns(self) -> Array:
        """float [N, P]: from +1 for first place to -1 for last, and 0 while a seat is playing."""
        return self._records["returns"].copy()

    def play(self, actions: ArrayLike, mode: str | None = None) -> "States":
        """Apply one step to every game, leaving this batch unchanged.

        Args:
            actions: int [N, P]. Entries of inactive seats and finished games are ignored.
            mode: The action mode: "absolute", which is the default, or "relative".

        Returns:
            The N successor states. A finished game stays as it is.

        Raises:
            InputError: If an action is out of range or illegal.
        """
        game, view = self._layout.game, self._layout.view(actions=mode)
        given = check_array("actions", actions, (len(self), self.players), np.int64)
        after = _as_bytes(self._records).copy().view(self._records.dtype)
        shared = view.record, len(game.action_names)
        parts = run_rows(batch_kernels.play_all, shared, (after, given), self._layout.threads)
        for first_row, refusal in parts:
            if refusal >= 0:
                raise_refusal(self, view, given, first_row * MAX_SEATS + refusal)
        return wrap_records(self._layout, after, self._map_names.copy())

    def action_mask(self, actions: str | None = None) -> Array:
        """The action masks, as the environments give them.

        Args:
            actions: The action mode, by default "absolute".

        Returns:
            bool [N, P, A]: the legal actions, without those that lose at once where others do not
                (a crash in Tron). All true for an inactive seat.

        Raises:
            InputError: If the game has no such action mode.
        """
        view = self._layout.view(actions=actions)
        masks = np.empty((len(self), self.players, len(self._layout.game.action_names)), bool)
        rows = self._records, masks
        run_rows(batch_kernels.write_masks, (view.record,), rows, self._layout.threads)
        return masks

    def observe(
        self,
        observation: Observation | None = None,
        actions: str | None = None,
        *,
        radius: int | None = None,
    ) -> Array:
        """What an environment with these options shows to each seat.

        Args:
            observation: One of the game's observations, by default its first, or a function
                `f(states) -> [N, P, ...]`.
            actions: The action mode, which some observations are oriented by.
            radius: With the observation "ego": how far a seat sees, by default the whole map.

        Returns:
            [N, P, ...] in the dtype of that observation.

        Raises:
            InputError: If the game has no such observation or mode, or if the result is too large.
        """
        layout = self._layout
        view = layout.view(with_radius(observation, radius), actions)
        check_observations(layout.game, view, len(self) * self.players)
        if view.function is not None:
            return view.function.checked(self)
        pairs = np.indices((len(self), self.players)).reshape(2, -1).T.copy()
        obs, _ = observe_pairs(
            layout.game, view, self._records, pairs, layout.threads, masked=False
        )
        return obs.reshape(len(self), self.players, *view.shape)

    def keys(self) -> Array:
        """Hashes for a transposition table. They may change between versions, so store none.

        Returns:
            uint64 [N], equal for positions with the same returns and the same future play in
                absolute actions. So in classic Tron they ignore the headings, and who owns a trail.
        """
        keys = np.empty(len(self), np.int64)
        run_rows(batch_kernels.write_keys, (), (self._records, keys), self._layout.threads)
        return keys.view(np.uint64)

    def __len__(self) -> int:
        return len(self._records)

    def __iter__(self) -> Iterator[Position]:
        return (self[i] for i in range(len(self)))

    @overload
    def __getitem__(self, index: int | np.integer[Any]) -> Position: ...

    @overload
    def __getitem__(self, index: _Indices) -> "States": ...

    def __getitem__(self, index: Any) -> "Position | States":
        rows = self._rows(index)
        if rows.size > len(self):
            _check_count(self._layout, rows.size)
        records = _as_bytes(self._records).take(np.atleast_1d(rows)).view(self._records.dtype)
        if rows.ndim == 0:
            return Position(self._layout.game, records, self._map_names[int(rows)])
        return wrap_records(self._layout, records, self._map_names.take(rows))

    def __setitem__(self, index: int | _Indices, value: "Position | States") -> None:
        rows = np.atleast_1d(self._rows(index))
        other: States = States([value]) if isinstance(value, Position) else value
        if not isinstance(other, States) or len(other) not in (1, len(rows)):
            raise InputError(f"assign a Position or {len(rows)} States, not {short_repr(value)}")
        with error_context("the assigned value"):
            records = self._layout.fit(layout_of(other).game, records_of(other))
        _as_bytes(self._records)[rows] = _as_bytes(records)
        self._map_names[rows] = other._map_names

    def __copy__(self) -> "States":
        return self[:]

    def __repr__(self) -> str:
        return f"<States: {len(self):,} of {self.game} for {self.players} players>"

    def _rows(self, index: Any) -> Array:
        """The row or rows that `index` selects, each in range."""
        try:
            rows = np.asarray(np.arange(len(self))[index])
        except (IndexError, TypeError, ValueError) as error:
            raise _BadIndexError(f"a bad index for {len(self):,} states: {error}") from None
        if rows.ndim > 1:
            raise _BadIndexError(f"an index for states has one axis, not the shape {rows.shape}")
        return rows

    def _seats(self, field: str) -> Array:
        return _SEAT_BITS[:, : self.players].take(self._records[field], axis=0)


class _BadIndexError(InputError, IndexError):
    pass


def wrap_records(layout: Layout, records: Array, map_names: Array | None = None) -> States:
    """A batch that shares `records`, which must be contiguous and in this layout."""
    states = object.__new__(States)
    states._layout = layout
    states._records = records
    states._map_names = np.array([""] * len(records), object) if map_names is None else map_names
    return states


def layout_of(states: States) -> Layout:
    return states._layout  # noqa: SLF001


def records_of(states: States) -> Array:
    """[N] the records that kernels work on. They are not a copy."""
    return states._records  # noqa: SLF001


def active_pairs(states: States, seats: Array) -> Array:
    """int [B, 2]: the (game, seat) that `seats` (bool [N, P]) marks and that are active."""
    pairs = np.empty((seats.size, 2), np.int64)
    return pairs[: batch_kernels.list_active(records_of(states), seats, pairs)]


def observe_seats(states: States, view: View, pairs: Array) -> tuple[Array, Array]:
    """Observations [B, ...] and masks [B, A] for the (game, seat) in `pairs` [B, 2] alone."""
    layout = layout_of(states)
    if view.function is None:
        return observe_pairs(layout.game, view, records_of(states), pairs, layout.threads)
    check_observations(layout.game, view, len(pairs))
    games, inverse = np.unique(pairs[:, 0], return_inverse=True)
    chosen = states[games]
    seats = inverse, pairs[:, 1]
    return view.function.checked(chosen)[seats], chosen.action_mask(view.actions)[seats]


def check_actions(states: States, view: View, pairs: Array, actions: Array) -> None:
    """Raise for an illegal one among `actions` [B], which are in range, for `pairs` [B, 2]."""
    records = records_of(states)
    absolute = from_view(layout_of(states).game, view, records, pairs, actions)
    if (k := batch_kernels.first_illegal(records, pairs, absolute)) >= 0:
        check_legal(states[int(pairs[k, 0])], int(pairs[k, 1]), int(absolute[k]))


def raise_refusal(states: States, view: View, actions: Array, refusal: int) -> None:
    """Say why a kernel refused one of `actions` [N, P]."""
    game, seat = divmod(refusal, MAX_SEATS)
    action = int(actions[game, seat])
    last = len(layout_of(states).game.action_names) - 1
    check_int(f"the action of seat {seat} in game {game}", action, 0, last)
    with error_context(f"game {game}"):
        check_actions(states, view, np.array([[game, seat]]), np.array([action]))


def fit_positions(layout: Layout, positions: dict[int, Position]) -> Array:
    """The records of positions, which errors name by their keys."""
    fitted = [layout.example[:0]]
    for i, position in positions.items():
        with error_context(f"positions[{i}]"):
            fitted.append(layout.fit(game_of(position), record_of(position)))
    return join(fitted)


def join(parts: Iterable[Array]) -> Array:
    """`np.concatenate` for records of one dtype, which it would compare field by field."""
    arrays = list(parts)
    return np.frombuffer(bytearray().join(part.tobytes() for part in arrays), arrays[0].dtype)


def _check_count(layout: Layout, count: int) -> None:
    check_memory(f"{count:,} states", count * layout.example.itemsize, "take fewer at a time")


def _largest_layout(positions: list[Position]) -> Layout:
    layout = Layout(game_of(positions[0]), record_of(positions[0]))
    for position in positions:
        if (position.game, position.players) == (layout.game.name, players_of(layout.example)):
            try:
                layout.game.fit(record_of(position), layout.example)
            except InputError:
                layout = Layout(layout.game, record_of(position))
    return layout


def _as_bytes(records: Array) -> Array:
    """A view without fields, which numpy copies several times faster."""
    return records.view(f"V{records.itemsize}")

"""`BatchEnv`: many games stepped by one kernel. Every other environment is built on it."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Discrete

from tron_env import _stepping
from tron_env._errors import InputError, array, flag, one_of, real, whole
from tron_env._game import find_game
from tron_env._games import DEFAULT_GAME
from tron_env._jit import Array, bind
from tron_env._memory import check_memory
from tron_env._position import Position
from tron_env._random import MAX_SEED, STREAM, checked_seed, fork_streams, seed_streams
from tron_env._rules import MAX_SEATS, players_of
from tron_env._views import from_view

MAX_GAMES = 1 << 20
_OPTIONS = ("game", "seed", "observation", "actions", "shaping", "shaping_gamma", "illegal")


def refuse_batch_options(options: Mapping[str, Any]) -> None:
    for name in options.keys() & {"autoreset", "observe", "final_observation", "copy"}:
        raise InputError(f"{name} is an option of BatchEnv alone; leave it out here")


class Step(NamedTuple):
    """What `reset` and `step` return, for N games of P players with A actions."""

    observation: Array  # [N, P, ...]
    action_mask: Array  # bool [N, P, A]; all true for an inactive seat
    active: Array  # bool [N, P]: who acts in the next step
    reward: Array  # float32 [N, P]
    terminated: Array  # bool [N, P]: whose place this step fixed
    done: Array  # bool [N]: which games this step ended
    final_observation: Array | None  # [N, P, ...]: the last view of the games that are `done`


class BatchEnv:
    """N games at once. Game i has its own random stream, seeded `seed + i`.

    A finished game restarts in the same step: `reward`, `terminated` and `done` then describe the
    old game and the rest the new one. With `autoreset=False` it stays over until it is reset.
    Each step updates the arrays of the last, so `observation` is read-only, unless `copy=True`.
    With `observe=False` the observations are empty. Further options are the game's own.
    """

    def __init__(
        self,
        num_envs: int,
        game: str = DEFAULT_GAME,
        *,
        seed: int | None = None,
        observation: str | None = None,
        actions: str | None = None,
        shaping: float = 0.0,
        shaping_gamma: float = 0.99,
        illegal: str = "raise",
        autoreset: bool = True,
        observe: bool = True,
        final_observation: bool = False,
        copy: bool = False,
        **options: Any,
    ) -> None:
        self.num_envs = count = whole("num_envs", num_envs, 1, MAX_GAMES)
        self._game = find_game(game)
        self._setup = self._game.checked_setup(options, (*_OPTIONS, "final_observation"))
        self._view = view = self._game.checked_view(self._setup.state, observation, actions)
        self.game = self._game.name
        self.players = players = players_of(self._setup.state)
        self.observation_space = view.space()
        self.action_space: Discrete[Any] = Discrete(len(self._game.action_names))

        self._settings = np.zeros(1, _stepping.SETTINGS)
        self._settings["shaping"] = real("shaping", shaping, -1000, 1000)
        self._settings["shaping_gamma"] = real("shaping_gamma", shaping_gamma, 0, 1)
        self._settings["autoreset"] = flag("autoreset", autoreset)
        self._settings["illegal_loses"] = one_of("illegal", illegal, ("raise", "lose")) == "lose"
        self._copy = flag("copy", copy)

        size = view.size * flag("observe", observe)
        final_size = size * flag("final_observation", final_observation)
        seen_bytes = (size + final_size) * view.dtype().itemsize
        each = self._setup.state.itemsize + players * (seen_bytes + int(self.action_space.n))
        check_memory(f"num_envs={count:,}", count * each, "use fewer games")
        self._shape = (count, players, *(view.shape if size else (0,)))
        self._out: _stepping.Outputs = (
            np.zeros((count, players, size), view.dtype),
            np.ones((count, players, int(self.action_space.n)), bool),
            np.zeros((count, players), bool),
            np.zeros((count, players), np.float32),
            np.zeros((count, players), bool),
            np.zeros(count, bool),
            np.zeros((count, players, final_size), view.dtype),
        )
        self._states = np.zeros(count, self._setup.state.dtype)
        self._streams = np.zeros(count, STREAM)
        self._origins = np.zeros(count, _stepping.ORIGIN)
        self._given = np.zeros((count, players), np.int64)
        self._stepped = np.ones(count, bool)
        self._every = np.ones(count, bool)
        self._started = False
        seed_streams(self._streams, self._seeds(checked_seed(seed)), self._every)

    def reset(
        self,
        seed: int | Sequence[int] | None = None,
        mask: Array | None = None,
        positions: Sequence[Position] | Position | None = None,
    ) -> Step:
        """Start new games: all of them, or those that `mask` (bool [N]) marks.

        `seed` is one number, or one for each game; without it the streams go on. `positions` gives
        the games' starts: one position for all, one for each game, or one for each marked game.
        """
        chosen = self._chosen(mask)
        if not self._started and not chosen.all():
            raise InputError("the first reset must start every game; leave out `mask`")
        states = None if positions is None else self._fit(positions, chosen)
        if seed is not None:
            seed_streams(self._streams, self._seeds(seed), chosen)
        self._begin(chosen, states)
        return self._result()

    def step(self, actions: Array, mask: Array | None = None) -> Step:
        """Take `actions` (int [N, P]) in all games, or in those that `mask` (bool [N]) marks.

        Entries of inactive seats are ignored. If any action is refused, no game changes.
        """
        self._check_started()
        self._given[:] = array("actions", actions, self._given.shape, np.int64)
        self._stepped[:] = self._chosen(mask)
        self._advance()
        return self._result()

    def position(self, index: int) -> Position:
        """Game `index` as it stands."""
        self._check_started()
        i = whole("a game's index", index, 0, self.num_envs - 1)
        source = self._origins["source"][i]
        name = self._setup.names[source] if source >= 0 else ""
        return Position(self._game, self._states[i : i + 1], name)

    def _begin(self, chosen: Array, states: Array | None = None) -> None:
        if states is None:
            _stepping.begin(self._setup.sources, self._states, self._streams, self._origins, chosen)
        else:
            self._states[chosen], self._origins["source"][chosen] = states, -1
            self._origins["serial"][chosen] += 1
        _stepping.publish(self._view.record, self._states, chosen, self._out)
        self._started = True

    @functools.cached_property
    def _step_kernel(self) -> Callable[[], int]:
        games = self._setup.sources, self._states, self._streams, self._origins
        inputs = self._given, self._stepped
        return bind(_stepping.step, self._view.record, self._settings, *games, *inputs, self._out)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_step_kernel"}

    def _advance(self) -> None:
        """Take the actions in `_given` in the games that `_stepped` marks."""
        refusal = self._step_kernel()
        if refusal >= 0:
            game, seat = divmod(refusal, MAX_SEATS)
            action, last = int(self._given[game, seat]), int(self.action_space.n) - 1
            whole(f"the action of seat {seat} in game {game}", action, 0, last)
            self._check_legal(np.array([[game, seat]]), np.array([action]))

    def _check_legal(self, pairs: Array, actions: Array) -> None:
        """Raise for an illegal one among `actions` [B], which are in range, for `pairs` [B, 2]."""
        plain = from_view(self._game, self._view, self._states, pairs, actions)
        if (k := _stepping.first_illegal(self._states, pairs, plain)) >= 0:
            self.position(pairs[k, 0])._check_legal(int(pairs[k, 1]), int(plain[k]))

    def _result(self) -> Step:
        seen, *middle, final = [a.copy() for a in self._out] if self._copy else self._out
        seen = seen.reshape(self._shape)
        seen.setflags(write=self._copy)
        return Step._make((seen, *middle, final.reshape(self._shape) if final.size else None))

    def _check_started(self) -> None:
        if not self._started:
            raise InputError("no game has started; call reset() first")

    def _chosen(self, mask: Array | None) -> Array:
        return self._every if mask is None else array("mask", mask, (self.num_envs,), bool)

    def _seeds(self, seed: object) -> Array:
        if np.ndim(seed) == 0:  # type: ignore[arg-type]
            return checked_seed(seed) + np.arange(self.num_envs)
        seeds = array("seed", seed, (self.num_envs,), np.int64)
        if not 0 <= seeds.min() <= seeds.max() <= MAX_SEED:
            raise InputError(f"each seed must be a whole number from 0 to {MAX_SEED:,}")
        return seeds

    def _fit(self, positions: Sequence[Position] | Position, chosen: Array) -> Array:
        """The states for the `chosen` games."""
        wanted = np.flatnonzero(chosen).tolist()
        if isinstance(positions, Position):
            positions = [positions] * len(wanted)
        if not isinstance(positions, Sequence) or len(positions) not in (len(chosen), len(wanted)):
            raise InputError("positions must be a list with one for each game that is reset")
        if len(positions) > len(wanted):
            positions = [positions[i] for i in wanted]
        states = []
        for i, position in zip(wanted, positions, strict=True):
            if not isinstance(position, Position) or position.over:
                raise InputError(f"positions[{i}] must be a Position of an unfinished game")
            if (position.game, position.players) != (self.game, self.players):
                raise InputError(
                    f"positions[{i}] is {position.game} for {position.players}, but this "
                    f"environment plays {self.game} for {self.players}"
                )
            states.append(self._game.fit(position._state, self._setup.state).tobytes())
        return np.frombuffer(b"".join(states), self._states.dtype)

    def _pairs(self, seats: Array) -> Array:
        """int [B, 2]: the (game, seat) that `seats` (bool [N, P]) marks and that are active."""
        pairs = np.empty((seats.size, 2), np.int64)
        return pairs[: _stepping.list_active(self._states, seats, pairs)]

    def _noise(self, salt: int, pairs: Array) -> Array:
        """int64 [B] random bits that change with every step, and that leave the games alone."""
        noise = np.empty(len(pairs), np.int64)
        fork_streams(self._streams, salt, pairs, noise)
        return noise

    def _load(self, states: Array, seeds: Array, map_name: str) -> None:
        """Start every game from states of this batch's own type and size, unchecked."""
        seed_streams(self._streams, seeds, self._every)
        self._begin(self._every, states)
        self._setup, self._origins["source"] = replace(self._setup, names=[map_name]), 0

"""The arrays and kernels behind a `BatchEnv`. Its methods trust their arguments."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from tron_env._core import batch_kernels
from tron_env._core.batch_kernels import Batch, Outputs
from tron_env._core.game import Setup, View
from tron_env._core.hooks import players_of
from tron_env._core.position import Position
from tron_env._core.rng import STREAM, check_seed, fork_streams, seed_streams
from tron_env._core.rows import MIN_CHUNK, min_chunk
from tron_env._core.states import Layout, join, observe_seats, raise_refusal, wrap_records
from tron_env._core.views import to_view
from tron_env._jit import Array, bind, specialize
from tron_env._jit.work_queue import new_queue
from tron_env._util.errors import InputError
from tron_env._util.memory import check_memory
from tron_env._util.threads import run_chunks

_IN_USE = "another thread is using this environment; give each thread its own"


class Watcher(Protocol):
    """Is told what happens in the games of a batch, whoever drives it."""

    def on_step(self, after: Array) -> None:
        """`after` [N] has each stepped state before any restart."""

    def on_reset(self, games: Array) -> None:
        """`games` (bool [N]) were started anew by a call."""


class Engine:
    """N games with P players. `pairs` are int [B, 2], each row a game and a seat.

    `settings` are fields of `batch_kernels.SETTINGS`. Beside the options of `BatchEnv`, they are:
        may_forfeit: Whether FORFEIT is an action.
        skip_masks: For a caller who reads only a step's rewards, and observes by itself.
        own_steps: Whether each seat discounts once for each step of its own, as shaping then must.
    """

    def __init__(
        self,
        num_envs: int,
        layout: Layout,
        setup: Setup,
        view: View,
        obs_size: int,
        final_size: int,
        **settings: float,
    ) -> None:
        self.game = game = layout.game
        self.setup = setup
        self.view = view
        self.layout = layout
        chunk = min_chunk(game, view) if obs_size else MIN_CHUNK
        self._workers = max(1, min(layout.threads, num_envs // chunk))
        seats = num_envs, players_of(setup.state)
        num_actions = len(game.action_names)
        seat_bytes = (obs_size + final_size) * view.dtype().itemsize + num_actions
        game_bytes = setup.state.itemsize + seats[1] * seat_bytes
        check_memory(f"num_envs={num_envs:,}", num_envs * game_bytes, "use fewer games")

        self.settings = np.zeros(1, batch_kernels.SETTINGS)
        for name, value in settings.items():
            self.settings[name] = value
        self.records = np.zeros(num_envs, setup.state.dtype)
        self.states = wrap_records(self.layout, self.records)  # live, and without map names
        self.streams = np.zeros(num_envs, STREAM)
        self.origins = np.zeros(num_envs, batch_kernels.ORIGIN)
        self._after = self.records[:0].copy()
        self._given_names = np.full(num_envs, "", object)  # of maps that are not in `setup`
        self.all_games = np.ones(num_envs, bool)
        self.watchers: dict[int, Watcher] = {}  # A copy of the engine has none.
        self.started = False
        self._seeded = False
        # Cheaper than a lock, and as safe: CPython switches threads only at calls and loops.
        self._busy = False
        # What `advance` reads, and what it writes.
        self.actions = np.zeros(seats, np.int64)
        self.stepping = np.ones(num_envs, bool)
        self.out = Outputs(
            obs=np.zeros((*seats, obs_size), view.dtype),
            masks=np.ones((*seats, num_actions), bool),
            active=np.zeros(seats, bool),
            reward=np.zeros(seats, np.float32),
            terminated=np.zeros(seats, bool),
            done=np.zeros(num_envs, bool),
            final_obs=np.zeros((*seats, final_size), view.dtype),
            truncated=np.zeros(seats, bool),
        )

    def seed(self, seeds: Array, games: Array) -> None:
        """Restart the random streams of `games` (bool [N]) from `seeds` (int64 [N])."""
        seed_streams(self.streams, seeds, games)
        self._seeded = True

    def start(
        self, games: Array, source: Array | Setup | None = None, seeds: Array | None = None
    ) -> None:
        """Start `games` (bool [N]): from `setup`, from another one, or from one record each."""
        if self._busy:
            raise InputError(_IN_USE)
        self._busy = True
        try:
            if seeds is not None:
                self.seed(seeds, games)
            elif not self._seeded:  # Only now, so that copies of a new environment differ.
                self.seed(check_seed(None) + np.arange(len(games)), self.all_games)
            self._start(games, source)
        finally:
            self._busy = False
        if self.watchers:
            for watcher in list(self.watchers.values()):
                watcher.on_reset(games)

    def load(self, records: Array, seeds: Array, map_name: str) -> None:
        """Start every game from records in this batch's layout, all on one map."""
        self.start(self.all_games, records, seeds)
        self.setup = replace(self.setup, names=[map_name])
        self.origins["source"] = 0

    def advance(self, inputs: tuple[Array, Array] | None = None) -> None:
        """Take `actions` in the games that `stepping` marks, or in none if one is refused.

        `inputs` are new values for those two, copied in while no other thread can step.
        """
        if self._busy:
            raise InputError(_IN_USE)
        self._busy = True
        try:
            if inputs is not None:
                self.actions[:], self.stepping[:] = inputs
            refusal = self._step_kernel(False)
            if refusal >= 0:
                raise_refusal(self.states, self.view, self.actions, refusal)
        finally:
            self._busy = False
        if self.watchers:
            for watcher in list(self.watchers.values()):
                watcher.on_step(self._after)

    def watch(self, key: int, watcher: Watcher) -> None:
        if not len(self._after):
            self._after = np.zeros_like(self.records)
            vars(self).pop("_step_kernel", None)
        self.watchers[key] = watcher

    def hand_over(self) -> bool:
        """Leave all starts to a wrapper, the next one too. Returns whether games did restart."""
        (autoreset,) = self.settings["autoreset"].tolist()
        self.settings["autoreset"] = self.started = False
        return bool(autoreset)

    def check_started(self) -> None:
        if not self.started:
            raise InputError("no game has started; call reset() first")

    def position(self, index: int) -> Position:
        source = self.origins["source"][index]
        map_name = self.setup.names[source] if source >= 0 else self._given_names[index]
        return Position(self.game, self.records[index : index + 1], map_name)

    def map_names(self) -> Array:
        """str [N]."""
        sources = self.origins["source"]
        return np.where(sources < 0, self._given_names, np.array(self.setup.names, object)[sources])

    def observe(self, pairs: Array) -> tuple[Array, Array]:
        """New observations [B, ...] and masks [B, A]."""
        return observe_seats(self.states, self.view, pairs)

    def to_view(self, pairs: Array, actions: Array) -> Array:
        """Absolute actions [B] or [B, K], in this batch's action mode."""
        return to_view(self.game, self.view, self.records, pairs, actions)

    def rng_keys(self, salt: int, pairs: Array) -> Array:
        """int64 [B] random bits that change with every step. The games' streams do not advance."""
        keys = np.empty(len(pairs), np.int64)
        fork_streams(self.streams, salt, pairs, keys)
        return keys

    def _start(self, games: Array, source: Array | Setup | None) -> None:
        if source is None:
            self._begin(games, self.setup, self.records)
        elif isinstance(source, Setup):
            unpadded = np.zeros(len(games), source.state.dtype)
            self._begin(games, source, unpadded)
            names = np.array(source.names, object)[self.origins["source"][games]]
            self._place(games, self.layout.fit(self.game, unpadded[games]), names)
        else:
            self._place(games, source, "")
            self.origins["serial"][games] += 1
        if not self.started:  # A real position, which an observation function can be tried on.
            self.layout.example = join([self.records[:1]])
        if not self.settings["skip_masks"][0]:
            self.stepping[:] = games
            self._step_kernel(True)
        self.started = True

    def _begin(self, games: Array, setup: Setup, records: Array) -> None:
        batch_kernels.begin(setup.sources, records, self.streams, self.origins, games)

    def _place(self, games: Array, records: Array, map_names: Array | str) -> None:
        self.records[games] = records
        for field, value in ("source", -1), ("steps", 0), ("stopped", False):
            self.origins[field][games] = value
        self._given_names[games] = map_names

    @functools.cached_property
    def _step_kernel(self) -> Callable[[bool], int]:
        return self._bind_step()

    def _bind_step(self) -> Callable[[bool], int]:
        """The kernel `step`, with all its arguments but `are_new`."""
        view, out = self.view, self.out
        if view.function is not None or not out.obs.size:
            # The kernel observes nothing, so the one that is compiled for the default view will do.
            view = self.layout.view(actions=view.actions)
            empty = np.zeros((*self.actions.shape, 0), view.dtype)
            out = out._replace(obs=empty, final_obs=empty)
        games = self.setup.sources, self.records, self.streams, self.origins, self._after
        batch = Batch(view.record, self.settings, *games, self.actions, self.stepping, out)
        if self._workers > 1:
            return _threaded_step(batch, self._workers)
        return functools.partial(specialize(batch_kernels.step, batch, False), batch)

    def __getstate__(self) -> dict[str, Any]:
        kept = {name: value for name, value in vars(self).items() if not name.endswith("_kernel")}
        return kept | {"watchers": {}}


def _threaded_step(batch: Batch, workers: int) -> Callable[[bool], int]:
    """Like the bound `step`. Any one thread empties the queue, so Ctrl-C leaves no half a step."""
    full_queue = new_queue(len(batch.states), workers)
    first_refusal = bind(batch_kernels.first_refusal, batch)
    step_from_queue = specialize(batch_kernels.step_from_queue, batch, False, full_queue, 0)

    def step(are_new: bool) -> int:
        refusal = -1 if are_new else first_refusal()
        if refusal < 0:
            work = functools.partial(step_from_queue, batch, are_new, full_queue.copy())
            run_chunks(lambda _, __, worker: work(worker), workers, workers, 1)
        return refusal

    return step

"""A batch seen by one learner in each game, while agents play the other seats."""

import warnings
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from tron_agents._baselines.function import model_opponent
from tron_agents._core.agent import Agent
from tron_agents._core.built_in import traits
from tron_agents._core.seating import CALLER, Seating
from tron_agents._envs import kernels
from tron_agents._envs.options import Pool
from tron_agents._registry.specs import make
from tron_env import BatchEnv, InputError, Position
from tron_env._internal import (
    MAX_GAMES,
    Array,
    InputWarning,
    check_array,
    check_int,
    check_observations,
    check_seed,
    engine_of,
    refuse_batch_options,
    render,
)

_SEAT_SALT = -2
_OPPONENT_SALT = -3
_MAX_RESETS = 100


def check_reset_options(options: Mapping[str, Any], known: Collection[str] = ("position",)) -> None:
    """Wrappers pass on options of their own, so an unknown one is no error."""
    for name in options.keys() - known:
        message = f"reset ignores the option {name!r}; it takes {' and '.join(known)}"
        warnings.warn(message, InputWarning, stacklevel=3)


class Learners:
    """N learners in the games of a `BatchEnv`. `learners` are bool [N]."""

    def __init__(
        self, num_envs: int, per_game: int, game: str, illegal: str = "lose", **options: Any
    ) -> None:
        refuse_batch_options(options)
        self.num_envs = check_int("num_envs", num_envs, per_game, MAX_GAMES)
        games = self.num_envs // per_game
        self.env = BatchEnv(games, game, illegal=illegal, autoreset=False, observe=False, **options)
        self.engine = engine_of(self.env)
        check_observations(self.engine.game, self.engine.view, self.num_envs)
        if warning := self.engine.game.view_warning(self.engine.view):
            warnings.warn(warning, InputWarning, stacklevel=4)
        self.pairs = np.column_stack(np.divmod(np.arange(self.num_envs), per_game))  # game, seat
        self.terminated = np.zeros(self.num_envs, bool)

    def position(self, learner: int) -> Position:
        return self.env.position(self.pairs[learner, 0])

    def render(self, learner: int, mode: str | None) -> Any:
        return render.render(self.position(learner), mode)

    def observe(self, learners: Array | None = None) -> tuple[Array, Array]:
        """New observations and int8 masks, for all learners or for some."""
        obs, masks = self.engine.observe(self.pairs if learners is None else self.pairs[learners])
        return obs, masks.view(np.int8)

    def reset(self, learners: Array, seed: Any = None, position: Any = None) -> None:
        """`seed` and `position` are each one for all games, or a list in which None is allowed."""
        games = learners.reshape(self.env.num_envs, -1)[:, 0]
        if isinstance(seed, list | tuple) or isinstance(position, list | tuple):
            self._reset_each(games, seed, position)
        else:
            self._start(games, seed, position)

    def step(self, actions: object, learners: Array) -> Array:
        """Take `actions` [N] for `learners`, and return the rewards [N]."""
        raise NotImplementedError

    def close(self) -> None:
        """End the opponents' games."""

    def _start(self, games: Array, seed: Any, positions: Any) -> None:
        raise NotImplementedError

    def _reset_each(self, games: Array, seed: Any, position: Any) -> None:
        """`BatchEnv.reset` takes seeds and positions for all its games or for none."""
        if seed is not None and not isinstance(seed, list | tuple | np.ndarray):
            check_seed(seed)
            seed = range(int(seed), int(seed) + len(games))
        seeds = _one_each("seed", seed, games)
        positions = _one_each("position", position, games)
        seeded = np.array([one is not None for one in seeds])
        placed = np.array([one is not None for one in positions])
        seeds = [0 if one is None else one for one in seeds]
        for one in seeds:
            check_seed(one)
        kinds = sorted(set(zip(placed[games].tolist(), seeded[games].tolist(), strict=True)))
        if len(kinds) > 1 and games.all() and not self.engine.started:
            self._start(games, None, None)  # The first reset must start every game.
        for is_placed, is_seeded in reversed(kinds):  # Positions may be refused, so they go first.
            group = games & (placed == is_placed) & (seeded == is_seeded)
            self._start(group, seeds if is_seeded else None, positions if is_placed else None)


def _one_each(what: str, value: Any, games: Array) -> list[Any]:
    """A value for each game, from one for all, one for each, or one for each of `games`."""
    if value is None or isinstance(value, Position):
        return [value] * len(games)
    values = list(value)
    if len(values) == len(games):
        return values
    if len(values) != games.sum():
        raise InputError(f"give one {what}, or a list of {len(games)}, not of {len(values)}")
    remaining = iter(values)
    return [next(remaining) if chosen else None for chosen in games]


class LearnerBatch(Learners):
    """Between calls, each game waits for its learner's action, or that learner is out."""

    def __init__(
        self,
        num_envs: int,
        game: str,
        opponent: Pool = "random",
        seat: int | None = None,
        **options: Any,
    ) -> None:
        super().__init__(num_envs, 1, game, **options)
        last_seat = self.env.players - 1
        self._fixed_seat = None if seat is None else check_int("seat", seat, 0, last_seat)
        self.seats = np.zeros(self.num_envs, np.int64)
        self._seating = Seating(self.env, [])
        self._pool_start = np.zeros(self.num_envs, np.int64)  # in `Seating.agents`
        self._pool_size = np.zeros(self.num_envs, np.int64)
        self.set_opponent(opponent)
        # The learner discounts once for each step of its own, so shaping must too.
        self.engine.settings["waiting_gamma"] = 1

    def set_opponent(self, opponent: Pool, learners: Array | slice = slice(None)) -> None:
        """Running games keep their opponents."""
        specs: list[Any] = list(opponent) if isinstance(opponent, list | tuple) else [opponent]
        if not specs:
            raise InputError("opponent is an empty pool; give at least one")
        seating = self._seating
        agents = [*seating.agents, *map(self._make, specs)]
        self._pool_start[learners] = len(seating.agents)
        self._pool_size[learners] = len(specs)
        # Drop the agents that are in no pool and no game.
        taken = seating.agent_ids != CALLER
        pools = set(zip(self._pool_start.tolist(), self._pool_size.tolist(), strict=True))
        pooled = [start + k for start, size in pools for k in range(size)]
        kept = np.union1d(pooled, seating.agent_ids[taken])
        seating.set_agents([agents[k] for k in kept])
        seating.agent_ids[taken] = np.searchsorted(kept, seating.agent_ids[taken])
        self._pool_start = np.searchsorted(kept, self._pool_start)

    def step(self, actions: object, learners: Array) -> Array:
        self.engine.check_started()
        chosen = check_array("actions", actions, self.seats.shape, np.int64)
        num_actions = len(self.engine.game.action_names)
        joint = np.zeros(self._seating.agent_ids.shape, np.int64)
        playing = self.engine.records["playing"]
        refusal = kernels.submit_actions(playing, self.seats, learners, chosen, num_actions, joint)
        if refusal == kernels.OUT_OF_RANGE:
            raise InputError(f"each action must be a whole number from 0 to {num_actions - 1}")
        if refusal == kernels.ENDED:
            raise InputError("a game has ended; call reset() before stepping it again")
        reward = np.zeros(self.num_envs)
        self._seating.act(joint, learners)
        self._seating.step(joint, learners)
        self._play_opponents(learners, reward)
        self._seating.leave(self.terminated)
        return reward

    def close(self) -> None:
        self._seating.leave(self.engine.all_games)

    def _make(self, spec: Any) -> Agent:
        if not hasattr(spec, "predict") or isinstance(spec, Agent):
            return make(spec)
        agent = model_opponent(spec, self.engine.view)
        traits(agent).check(Position(self.engine.game, self.engine.setup.state))
        return agent

    def _start(self, games: Array, seed: Any, positions: Any) -> None:
        """A game that ends before its learner's first turn is replaced."""
        for _ in range(_MAX_RESETS):
            left = self._seating.positions(games)
            self.env.reset(seed, games, positions)  # It may refuse, so the opponents leave after.
            self._seating.leave(games, left)
            self._draw_seats(games)
            self._play_opponents(games, np.zeros(self.num_envs))
            games = games & self.terminated
            seed = None
            if not games.any():
                return
        raise InputError("games keep ending before the learner moves; use another map or seat")

    def _draw_seats(self, games: Array) -> None:
        rows = np.flatnonzero(games)
        players = self.env.players
        pairs = np.empty((len(rows), players, 2), np.int64)
        pairs[:, :, 0] = rows[:, None]
        pairs[:, :, 1] = np.arange(players)
        drawn = self.engine.rng_keys(_SEAT_SALT, pairs[:, 0].copy()) % players
        seats = drawn if self._fixed_seat is None else self._fixed_seat
        self.seats[rows] = self.pairs[rows, 1] = seats
        keys = self.engine.rng_keys(_OPPONENT_SALT, pairs.reshape(-1, 2)).reshape(-1, players)
        agent_ids = self._seating.agent_ids.copy()
        agent_ids[rows] = self._pool_start[rows, None] + keys % self._pool_size[rows, None]
        agent_ids[rows, seats] = CALLER
        self._seating.seat(games, agent_ids)

    def _play_opponents(self, games: Array, reward: Array) -> None:
        """Add the last step's rewards, and play on until each learner is active or out."""
        records = self.engine.records
        waiting = games.copy()
        inputs = records["playing"], records["active"], self.seats, self.engine.out.reward
        while kernels.collect(*inputs, reward, self.terminated, waiting):
            joint = np.zeros(self._seating.agent_ids.shape, np.int64)
            self._seating.act(joint, waiting)
            self._seating.step(joint, waiting)


class SelfPlayBatch(Learners):
    """Learners 2i and 2i + 1 have the seats of game i."""

    def __init__(self, num_envs: int, game: str, **options: Any) -> None:
        super().__init__(num_envs, 2, game, **options)
        if num_envs % 2 or self.env.players != 2 or not self.engine.game.simultaneous:
            raise InputError(
                "opponent 'self' needs an even num_envs and two players who move at once; "
                "for other games call env.set_opponent(model)"
            )

    def reset(self, learners: Array, seed: Any = None, position: Any = None) -> None:
        """Game i takes the i-th of a list of seeds, and its two learners' position."""
        if isinstance(seed, list):
            seed = seed[: self.env.num_envs]
        if isinstance(position, list):
            if position[::2] != position[1::2]:
                raise InputError("learners 2i and 2i + 1 share a game; give them the same position")
            position = position[::2]
        if (learners[::2] != learners[1::2]).any():
            raise InputError("learners 2i and 2i + 1 share a game; reset them together")
        super().reset(learners, seed, position)

    def step(self, actions: object, learners: Array) -> Array:
        chosen = check_array("actions", actions, learners.shape, np.int64)
        step = self.env.step(chosen.reshape(-1, 2), learners[::2])
        self.terminated = np.repeat(step.done, 2)
        return step.reward.flatten()

    def _start(self, games: Array, seed: Any, positions: Any) -> None:
        self.env.reset(seed, games, positions)
        self.terminated[np.repeat(games, 2)] = False

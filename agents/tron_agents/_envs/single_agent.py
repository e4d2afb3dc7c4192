"""A batch seen by one learner in each game, while agents play the other seats."""

from typing import Any

import numpy as np

from tron_agents._core.seating import CALLER, Seating
from tron_agents._envs.options import Pool
from tron_agents._registry.specs import make
from tron_env import BatchEnv, InputError, Position
from tron_env._internal import (
    MAX_GAMES,
    Array,
    Engine,
    check_array,
    check_int,
    check_observations,
    engine_of,
    refuse_batch_options,
)

_SEAT_SALT = -2
_OPPONENT_SALT = -3
_MAX_RESETS = 100


class LearnerBatch:
    """Between calls, each game waits for its learner's action, or that learner is out."""

    def __init__(
        self,
        num_envs: int,
        game: str,
        opponent: Pool = "random",
        seat: int | None = None,
        illegal: str = "lose",
        **options: Any,
    ) -> None:
        refuse_batch_options(options)
        self.env = env = BatchEnv(
            num_envs, game, illegal=illegal, autoreset=False, observe=False, **options
        )
        self.engine = engine_of(env)
        check_observations(self.engine.game, self.engine.view, env.num_envs)
        self._seating = Seating(env, [])
        self.set_opponent(opponent)
        self._fixed_seat = None if seat is None else check_int("seat", seat, 0, env.players - 1)
        self._games = np.arange(env.num_envs)
        self._all_pairs = np.ascontiguousarray(
            np.indices((env.num_envs, env.players)).reshape(2, -1).T
        )
        self.seats = np.zeros(env.num_envs, np.int64)

    def set_opponent(self, opponent: Pool) -> None:
        """Running games keep their opponents."""
        specs: list[Any] = list(opponent) if isinstance(opponent, list | tuple) else [opponent]
        if not specs:
            raise InputError("opponent is an empty pool; give at least one")
        pool = [make(spec) for spec in specs]
        seating = self._seating
        taken = seating.agent_ids != CALLER
        staying, places = np.unique(seating.agent_ids[taken], return_inverse=True)
        seating.set_agents(pool + [seating.agents[k] for k in staying])
        seating.agent_ids[taken] = len(pool) + places
        self._pool_size = len(pool)

    def position(self, learner: int) -> Position:
        return self.env.position(learner)

    def reset(self, games: Array, seed: Any = None, position: Position | None = None) -> None:
        """Start new `games` (bool [N]). One that ends before the learner's turn is replaced."""
        for _ in range(_MAX_RESETS):
            left = self._seating.positions(games)
            self.env.reset(seed, games, position)  # It may refuse, so the opponents leave after it.
            self._seating.leave(games, left)
            self._draw_seats(games)
            self._play_opponents(games, np.zeros(len(games)))
            games = games & self.terminated()
            seed = None
            if not games.any():
                return
        raise InputError("games keep ending before the learner moves; use another map or seat")

    def step(self, actions: object, games: Array) -> Array:
        """Take `actions` [N] in `games` (bool [N]), and return the learners' rewards [N]."""
        self.engine.check_started()
        chosen = check_array("actions", actions, self.seats.shape, np.int64)
        last = int(self.env.action_space.n) - 1
        if (games & ((chosen < 0) | (chosen > last))).any():  # before an opponent is asked
            raise InputError(f"each action must be a whole number from 0 to {last}")
        if (games & self.terminated()).any():
            raise InputError("a game has ended; call reset() before stepping it again")
        joint = np.zeros_like(self._seating.agent_ids)
        joint[self._games, self.seats] = chosen
        self._seating.act(joint, games)
        reward = self._seating.step(joint, games).reward[self._games, self.seats].astype(np.float64)
        self._play_opponents(games, reward)
        self._seating.leave(games & self.terminated())
        return reward

    def terminated(self) -> Array:
        """bool [N]: the learners whose episode has ended."""
        return self.engine.records["playing"] >> self.seats & 1 == 0  # type: ignore[no-any-return]

    def observe(self, games: Array | None = None) -> tuple[Array, Array]:
        """Fresh observations and int8 masks, for all games or for `games` (bool [N])."""
        return _observe(self.engine, np.column_stack([self._games, self.seats]), games)

    def close(self) -> None:
        self._seating.leave(np.ones(len(self.seats), bool))

    def _draw_seats(self, games: Array) -> None:
        env = self.env
        drawn = (
            self.engine.rng_keys(_SEAT_SALT, self._all_pairs[:: env.players].copy()) % env.players
        )
        self.seats[games] = drawn[games] if self._fixed_seat is None else self._fixed_seat
        agent_ids = self.engine.rng_keys(_OPPONENT_SALT, self._all_pairs).reshape(-1, env.players)
        agent_ids %= self._pool_size
        agent_ids[self._games, self.seats] = CALLER
        self._seating.seat(games, agent_ids)

    def _play_opponents(self, games: Array, reward: Array) -> None:
        """Let the opponents move until each learner is active or out."""
        states = self.engine.records
        while (
            waiting := games & ((states["playing"] ^ states["active"]) >> self.seats & 1 > 0)
        ).any():
            joint = np.zeros_like(self._seating.agent_ids)
            self._seating.act(joint, waiting)
            reward += self._seating.step(joint, waiting).reward[self._games, self.seats]


class SelfPlayBatch:
    """A `LearnerBatch` for self-play: learners 2i and 2i + 1 have the seats of game i."""

    def __init__(self, num_envs: int, game: str, illegal: str = "lose", **options: Any) -> None:
        refuse_batch_options(options)
        games = (check_int("num_envs", num_envs, 2, MAX_GAMES) + 1) // 2
        self.env = BatchEnv(games, game, illegal=illegal, autoreset=False, observe=False, **options)
        self.engine = engine_of(self.env)
        if num_envs % 2 or self.env.players != 2 or not self.engine.game.simultaneous:
            raise InputError(
                "opponent 'self' needs an even num_envs and two players who move at once; "
                "for other games call env.set_opponent(model)"
            )
        check_observations(self.engine.game, self.engine.view, num_envs)
        self._pairs = np.column_stack(np.divmod(np.arange(num_envs), 2))

    def position(self, learner: int) -> Position:
        return self.env.position(learner // 2)

    def reset(self, learners: Array, seed: Any = None, position: Position | None = None) -> None:
        self.env.reset(seed, learners[::2], position)

    def step(self, actions: object, learners: Array) -> Array:
        chosen = check_array("actions", actions, learners.shape, np.int64)
        return self.env.step(chosen.reshape(-1, 2), learners[::2]).reward.flatten()

    def terminated(self) -> Array:
        return np.repeat(self.engine.records["playing"] == 0, 2)

    def observe(self, learners: Array | None = None) -> tuple[Array, Array]:
        return _observe(self.engine, self._pairs, learners)

    def close(self) -> None:
        """There is nothing to release."""


def _observe(engine: Engine, pairs: Array, chosen: Array | None) -> tuple[Array, Array]:
    pairs = pairs if chosen is None else pairs[chosen]
    obs, masks = engine.observe(pairs)
    return obs, masks.view(np.int8)

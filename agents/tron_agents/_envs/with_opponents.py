"""`with_opponents`: agents seated in a `BatchEnv` or a parallel environment."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar, cast

import numpy as np

from tron_agents._envs.kernels import Outcome
from tron_agents._envs.opposition import Opposition
from tron_agents._envs.options import Pool
from tron_env import BatchEnv, InputError, Position, States, Step
from tron_env._api.pettingzoo import Parallel
from tron_env._jit import Array
from tron_env._util.errors import short_repr
from tron_env._util.validate import check_array, check_int

Env = TypeVar("Env", bound=BatchEnv | Parallel)


def with_opponents(env: Env, opponent: Pool = "random", seats: Iterable[int] | None = None) -> Env:
    """Let agents play some seats of an environment, as for a team that trains against bots.

    Those seats are absent from PettingZoo's `agents`, and in a batch they are never `active` and
    get no reward. A step plays on until one of the other seats acts again, and sums the rewards.
    `max_steps` and `shaping_gamma` go by such steps. A game is done when all other seats are out.

    Args:
        env: A `BatchEnv`, or what `parallel_env` returns, before any other wrapper. The result
            takes over its games, so use only that from now on.
        opponent: A spec or an agent, or a list from which each of `seats` draws in each game.
        seats: The opponents' seats, by default those of the rivals of seat 0.

    Returns:
        An environment of the same kind, which needs a `reset`. It also has `set_opponent`, for
            the games that begin afterwards, and `close`, which stops opponents that are programs.

    Raises:
        InputError: If `env` is anything else, a spec is unknown, or `seats` has none or all.
    """
    if isinstance(env, _OpposedBatch | _OpposedParallel):
        raise InputError("this environment has opponents already; give all their seats at once")
    if isinstance(env, BatchEnv):
        return cast(Env, _OpposedBatch(env, opponent, seats))
    if isinstance(env, Parallel):
        return cast(Env, _OpposedParallel(env, opponent, seats))
    raise InputError(
        f"with_opponents takes a BatchEnv or a parallel_env, not {type(env).__name__}; "
        "apply other wrappers after it"
    )


def _learner_seats(teams: Sequence[Sequence[int]], seats: Iterable[int] | None) -> Array:
    """bool [P]: the seats that the opponents leave."""
    every = np.arange(sum(map(len, teams)))
    if seats is None:
        return np.isin(every, teams[0])
    if not isinstance(seats, Iterable):
        raise InputError(f"seats must be a list such as [1, 3], not {short_repr(seats)}")
    taken = [check_int("each of seats", seat, 0, len(every) - 1) for seat in seats]
    if not 0 < len(set(taken)) < len(every):
        raise InputError(f"seats must have some of the {len(every)} seats, but not all: {taken}")
    return ~np.isin(every, taken)


class _OpposedBatch(BatchEnv):
    """It shares the engine of the batch that it wraps, and rewrites that engine's outputs."""

    def __init__(self, env: BatchEnv, opponent: Pool, seats: Iterable[int] | None) -> None:
        self.__dict__.update(vars(env))
        own = _learner_seats(self._engine.states.teams, seats)
        self.is_learner = np.tile(own, (self.num_envs, 1))
        self._opposition = Opposition(env, own[None])
        self.set_opponent(opponent)
        self._autoreset = self._engine.hand_over()

    def set_opponent(self, opponent: Pool) -> None:
        self._opposition.set_pool(opponent)

    def close(self) -> None:
        self._opposition.close()

    def reset(
        self,
        seed: int | Sequence[int] | None = None,
        mask: Array | None = None,
        positions: States | Sequence[Position] | Position | None = None,
        *,
        map: object = None,
    ) -> Step:
        self._opposition.start(self._games(mask), seed, positions, map)
        return self._report(False, 0, False, False)

    def step(self, actions: Array, mask: Array | None = None) -> Step:
        self._engine.check_started()
        opposition = self._opposition
        opposition.actions[:] = check_array("actions", actions, self.is_learner.shape, np.int64)
        games = self._games(mask) & ~opposition.status.ended
        opposition.step(games)
        done = games & opposition.status.ended
        outcome = Outcome._make(map(np.ndarray.copy, opposition.outcome))  # A start may play too.
        if np.count_nonzero(done):
            out = self._engine.out
            if out.final_obs.size:
                out.final_obs[done] = out.obs[done]
            if self._autoreset:
                opposition.start(done)
        return self._report(done, *outcome)

    def _report(self, done: Any, reward: Any, terminated: Any, truncated: Any) -> Step:
        out = self._engine.out
        out.done[:] = done
        out.reward[:] = reward
        out.terminated[:] = terminated
        out.truncated[:] = truncated
        np.logical_and(out.active, self.is_learner, out=out.active)
        if not self._autoreset:
            out.active[self._opposition.status.ended] = False
        return self._result()


class _OpposedParallel(Parallel):
    _batch: _OpposedBatch

    def __init__(self, env: Parallel, opponent: Pool, seats: Iterable[int] | None) -> None:
        self.__dict__.update(vars(env))
        self._batch = _OpposedBatch(self._batch, opponent, seats)
        self._take_actions = functools.partial(self._batch.step, self._engine.actions)
        own = self._batch.is_learner[0]
        self._seats = {name: seat for name, seat in self._seats.items() if own[seat.index]}
        self.possible_agents = list(self._seats)
        self.agents = []
        self.observation_spaces = {a: env.observation_space(a) for a in self._seats}
        self.action_spaces = {a: env.action_space(a) for a in self._seats}

    def set_opponent(self, opponent: Pool) -> None:
        self._batch.set_opponent(opponent)

    def close(self) -> None:
        self._batch.close()

    def _restart(self) -> None:
        self._batch.reset()

"""The engine for a task of the user's own: a step limit, an observation or a reward function."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from tron_env._core import batch_kernels
from tron_env._core.batch_kernels import Outputs
from tron_env._core.engine import Engine
from tron_env._core.game import Setup
from tron_env._core.options import RewardFunction
from tron_env._core.states import States, records_of
from tron_env._core.user_functions import user_rewards
from tron_env._jit import Array
from tron_env._util.errors import InputError, short_repr
from tron_env._util.validate import check_int


def check_max_steps(max_steps: object, name: str = "max_steps") -> int | None:
    return None if max_steps is None else check_int(name, max_steps, 1, 10**18)


class TaskEngine(Engine):
    """The kernel leaves finished games as they are, and they restart here, once they are seen.

    The user's functions are called last, so that an error in one leaves whole games.
    """

    def __init__(
        self, *args: Any, max_steps: int | None, reward: RewardFunction | None, autoreset: bool
    ) -> None:
        super().__init__(*args)
        if reward is not None and not callable(reward):
            raise InputError(
                f"reward must be a function g(before, after), not {short_repr(reward)}"
            )
        self._max_steps = check_max_steps(max_steps)
        self._reward = reward
        self._autoreset = autoreset
        self._steps = np.zeros(len(self.records), np.int64)
        self._function = self.view.function if self.out.obs.size else None

    def _start(self, games: Array, source: Array | Setup | None) -> None:
        self._steps[games] = 0
        self.stepping[games] = True
        self.truncated[:] = False
        super()._start(games, source)
        self._observe(self.out.obs, self.records, self.all_games)

    def _bind_step(self) -> Callable[[], int]:
        step_games = super()._bind_step()
        out = self._kernel_outputs()

        def step() -> int:
            self.stepping &= self.records["active"] != 0
            if self._max_steps is not None:
                self.stepping &= self._steps < self._max_steps
            before = None if self._reward is None else self.states[self.stepping]
            refusal = step_games()
            if refusal < 0:
                self._finish_step(before, out)
            return refusal

        return step

    def _kernel_outputs(self) -> Outputs:
        if self.view.function is None:
            return self.out
        dtype = self.layout.view(actions=self.view.actions).dtype
        empty = np.zeros((*self.actions.shape, 0), dtype)
        return self.out._replace(obs=empty, final_obs=empty)

    @functools.cached_property
    def _publish_restarts_kernel(self) -> Callable[[], None]:
        """It clears copies of the three fields that still describe the old games."""
        out = self._kernel_outputs()
        copies = {name: getattr(out, name).copy() for name in ("reward", "terminated", "done")}
        return self._bind_publish(out.done, out._replace(**copies))

    def _finish_step(self, before: States | None, out: Outputs) -> None:
        if self._max_steps is not None:
            limit = self._steps, self._max_steps, self.truncated
            batch_kernels.truncate(self.settings, self.records, self.stepping, *limit, out)
        after = None if before is None else self.states[self.stepping]
        ended = None
        if np.count_nonzero(out.done):
            if self._function is not None and self.out.final_obs.size:
                ended = self.states[out.done]
            if self._autoreset:
                self._begin(out.done, self.setup, self.records)
                self._steps[out.done] = 0
                self._publish_restarts_kernel()
        self._observe(self.out.obs, self.records, self.all_games)
        if ended is not None:
            self._observe(self.out.final_obs, records_of(ended), out.done)
        if self._reward is not None and before and after:
            returns = np.where(out.terminated[self.stepping], after.returns, 0).astype(np.float32)
            shaping = out.reward[self.stepping] - returns
            out.reward[self.stepping] = shaping + user_rewards(self._reward, before, after)

    def _observe(self, obs: Array, records: Array, games: Array) -> None:
        """Fill the rows of `games` (bool [N]), if a function observes, from a record for each."""
        if self._function is not None:
            rows = slice(None) if games is self.all_games else games
            result = self._function.on_records(records, self.layout.threads)
            obs[rows] = result.reshape(len(records), *obs.shape[1:])

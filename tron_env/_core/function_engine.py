"""The engine for a user's own `observation=f` or `reward=g`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tron_env._core.engine import Engine
from tron_env._core.options import RewardFunction
from tron_env._core.states import wrap_records
from tron_env._core.user_functions import user_rewards
from tron_env._jit import Array
from tron_env._util.errors import InputError, short_repr


class FunctionEngine(Engine):
    """The user's functions are called after the kernel, so that an error leaves whole games."""

    def __init__(self, *args: Any, reward: RewardFunction | None, **settings: Any) -> None:
        if reward is not None and not callable(reward):
            raise InputError(
                f"reward must be a function g(before, after), not {short_repr(reward)}"
            )
        super().__init__(*args, **settings)
        self._reward = reward
        self._after = np.zeros_like(self.records)

    def _bind_step(self) -> Callable[[bool], int]:
        step_games = super()._bind_step()
        out = self.out

        def step(are_new: bool) -> int:
            stepped = self.stepping & ~self.states.over & ~self.origins["stopped"]
            before = None if are_new or self._reward is None else self.states[stepped]
            refusal = step_games(are_new)
            if refusal >= 0:
                return refusal
            self._observe(out.obs, self.records, slice(None))
            self._observe(out.final_obs, self._after, out.done)
            if self._reward is not None and before:
                after = wrap_records(self.layout, self._after)[stepped]
                returns = np.where(out.terminated[stepped], after.returns, 0).astype(np.float32)
                extras = out.reward[stepped] - returns  # shaping, and the penalty for a draw
                out.reward[stepped] = extras + user_rewards(self._reward, before, after)
            return refusal

        return step

    def _observe(self, obs: Array, records: Array, games: Array | slice) -> None:
        if self.view.function is not None and obs.size:
            result = self.view.function.checked(wrap_records(self.layout, records[games]))
            obs[games] = result.reshape(len(result), *obs.shape[1:])

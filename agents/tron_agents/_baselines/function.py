"""Any function from observations to actions, as an agent."""

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from tron_agents._core.agent import Agent
from tron_agents._core.built_in import Batched
from tron_env import InputError, Position, States
from tron_env._internal import (
    Array,
    check_array,
    from_view,
    game_of,
    layout_of,
    observe_seats,
    record_of,
    records_of,
)

Function = Callable[[Array, Array], Any]


class FunctionAgent(Batched):
    seconds_per_move = 1e-5

    def __init__(self, function: Function, observation: str | None, actions: str | None) -> None:
        super().__init__()
        self._function, self._observation, self._actions = function, observation, actions

    def check(self, position: Position) -> None:
        game_of(position).checked_view(record_of(position), self._observation, self._actions)

    def select_actions(self, states: States, pairs: Array, rng_keys: Array) -> Array:
        game = layout_of(states).game
        view = layout_of(states).view(self._observation, self._actions)
        if not len(pairs):
            return np.zeros(0, np.int64)
        answer = self._function(*observe_seats(states, view, pairs))
        chosen = check_array(f"the actions of {self.name}", answer, (len(pairs),), np.int64)
        if not 0 <= chosen.min() <= chosen.max() < len(game.action_names):
            last = len(game.action_names) - 1
            raise InputError(f"the actions of {self.name} must be from 0 to {last}")
        return from_view(game, view, records_of(states), pairs, chosen)


def _predict(model: Any, deterministic: bool, obs: Array, masks: Array) -> Any:
    masked = "action_masks" in inspect.signature(model.predict).parameters
    more = {"action_masks": masks} if masked else {}
    return model.predict(obs, deterministic=deterministic, **more)[0]


def _best_allowed(module: Any, obs: Array, masks: Array) -> Any:
    torch = sys.modules["torch"]
    like = next(module.parameters(), torch.zeros(0))
    with torch.no_grad():
        scores = module(torch.from_numpy(obs).to(like)).float().cpu().numpy()
    return np.where(
        masks, check_array("its scores", scores, masks.shape, np.float32), -np.inf
    ).argmax(1)


def from_function(
    function: Any,
    observation: str | None = None,
    actions: str | None = None,
    *,
    name: str | None = None,
    deterministic: bool = True,
) -> Agent:
    """An agent from `function(observations [B, ...], masks [B, A]) -> actions [B]`.

    A torch module that maps observations to scores [B, A] plays its best allowed action, and a
    Stable-Baselines3 model what it predicts with `deterministic`. The agent sees and answers as in
    an environment with these options, whatever the one it plays in uses.
    """
    torch = sys.modules.get("torch")  # Whoever has a module has imported it.
    if hasattr(function, "predict"):
        decide: Function = functools.partial(_predict, function, deterministic)
    elif torch and isinstance(function, torch.nn.Module):
        decide = functools.partial(_best_allowed, function)
    elif callable(function):
        decide = function
    else:
        raise InputError(f"from_function takes a function, not {type(function).__name__}")
    agent = FunctionAgent(decide, observation, actions)
    agent.name = name or str(getattr(function, "__name__", type(function).__name__))
    return agent

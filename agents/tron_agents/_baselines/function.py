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
        self._function = function
        self._observation = observation
        self._actions = actions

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


def _masked_argmax(module: Any, obs: Array, masks: Array) -> Any:
    torch = sys.modules["torch"]
    like = next(module.parameters(), torch.zeros(0))
    with torch.no_grad():
        logits = module(torch.from_numpy(obs).to(like)).float().cpu().numpy()
    return np.where(
        masks, check_array("its logits", logits, masks.shape, np.float32), -np.inf
    ).argmax(1)


def from_function(
    function: Any,
    observation: str | None = None,
    actions: str | None = None,
    *,
    name: str | None = None,
    deterministic: bool = True,
) -> Agent:
    """Make an agent from a policy, which is called once for B games at a time.

    Args:
        function: `function(obs [B, ...], masks bool [B, A]) -> actions int [B]`, in numpy. Or a
            torch module from `obs` to logits [B, A], which plays their masked argmax. Or a
            Stable-Baselines3 model.
        observation: The observation that it takes, whatever the environment it plays in uses.
            By default the game's first.
        actions: The action mode that it answers in, by default "absolute".
        name: Its name in results, by default that of the function or of its class.
        deterministic: Passed to the `predict` of a Stable-Baselines3 model.

    Returns:
        An agent that all games share.

    Raises:
        InputError: If `function` is none of these.
    """
    torch = sys.modules.get("torch")  # Whoever has a module has imported it.
    if hasattr(function, "predict"):
        decide: Function = functools.partial(_predict, function, deterministic)
    elif torch and isinstance(function, torch.nn.Module):
        decide = functools.partial(_masked_argmax, function)
    elif callable(function):
        decide = function
    else:
        raise InputError(f"from_function takes a function, not {type(function).__name__}")
    agent = FunctionAgent(decide, observation, actions)
    agent.name = name or str(getattr(function, "__name__", type(function).__name__))
    return agent

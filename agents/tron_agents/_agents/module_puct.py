"""`puct(net)`: the PUCT search with a user's network."""

from typing import Any

import numpy as np

from tron_agents._core.agent import Agent
from tron_agents._networks import torch_module
from tron_agents._search.budget import TABLE_MB
from tron_agents._search.puct.agent import C_PUCT, Evaluator, PuctSearch
from tron_env import InputError, Position, States
from tron_env._core.states import layout_of
from tron_env._jit import Array
from tron_env._util.errors import error_context
from tron_env._util.validate import check_array


class ModulePuct(PuctSearch):
    def __init__(
        self, network: Any, observation: str | None, actions: str | None, **settings: Any
    ) -> None:
        super().__init__(**settings)
        self._network = network
        self._observation = observation
        self._actions = actions

    def check(self, position: Position) -> None:
        self.evaluator(States([position]))

    def evaluator(self, states: States) -> Evaluator:
        layout = layout_of(states)
        num_actions = len(layout.game.action_names)

        def evaluate(obs: Array) -> tuple[Array, Array]:
            with error_context(self.name):
                logits, value = self._forward(obs)
                logits = check_array("its logits", logits, (len(obs), num_actions), np.float32)
                value = check_array("its value", value, (len(obs),), np.float32)
                if np.isnan(logits).any() or np.isnan(value).any():
                    raise InputError("its network returned NaN")
                return np.nan_to_num(logits), value

        return Evaluator(states, layout.view(self._observation, self._actions), evaluate)

    def _search(self, states: States, pairs: Array, rng_keys: Array, reports: Array) -> Array:
        if not torch_module.is_module(self._network):
            return super()._search(states, pairs, rng_keys, reports)
        with torch_module.evaluating(self._network):
            return super()._search(states, pairs, rng_keys, reports)

    def _forward(self, obs: Array) -> tuple[Any, ...]:
        is_module = torch_module.is_module(self._network)
        outputs = self._network(torch_module.to_tensor(self._network, obs) if is_module else obs)
        if not isinstance(outputs, tuple | list) or len(outputs) != 2:
            raise InputError(
                f"its network must return (logits, value), not {type(outputs).__name__}"
            )
        return tuple(map(torch_module.to_numpy, outputs) if is_module else outputs)


def puct(
    network: Any,
    observation: str | None = None,
    actions: str | None = None,
    *,
    nodes: int | None = None,
    ms: float | None = None,
    c_puct: float = C_PUCT,
    gumbel: bool = False,
    table_mb: int = TABLE_MB,
    seed: int | None = None,
    name: str = "puct",
) -> Agent:
    """Monte Carlo tree search guided by a network's policy and value, as in AlphaZero.

    With a budget in nodes, the leaves of all games in a batch are evaluated in one forward pass.

    Args:
        network: A torch module, or a function on numpy arrays, from observations [B, ...] to
            `(logits [B, A], value [B])`. The value is the return that the observing seat can
            expect, in [-1, 1]. Only active seats are shown to it, and masking is done for it.
        observation: What the network sees, by default the game's first observation.
        actions: The action mode of its logits, by default "absolute".
        nodes: The simulations for a move; 200 if there is no other budget.
        ms: The time for a move.
        c_puct: The weight of exploration.
        gumbel: Whether to explore at the root as in Gumbel AlphaZero, for self-play.
        table_mb: The most memory that one tree may take.
        seed: Decides its random choices.
        name: Its name in results.

    Returns:
        An agent that can also `analyse`. Its `strategy` is the improved policy.

    Raises:
        InputError: If the network is recurrent or not callable, or a setting is out of range.
    """
    if not callable(network):
        raise InputError(f"puct takes a network, not {type(network).__name__}")
    if hasattr(network, "initial_state"):
        raise InputError("puct cannot search with a recurrent network; play it with from_function")
    budget: dict[str, Any] = {"nodes": nodes, "ms": ms, "table_mb": table_mb}
    agent = ModulePuct(
        network, observation, actions, **budget, c_puct=c_puct, gumbel=gumbel, seed=seed
    )
    agent.name = name
    return agent

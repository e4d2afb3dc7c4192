"""`puct`: the PUCT search with the shipped network, that of a run, or a user's."""

import math
import os
from typing import Any, Self

import numpy as np

from tron_agents._core.agent import Agent
from tron_agents._core.analysis import blank_reports
from tron_agents._core.batch_agent import BatchAgent
from tron_agents._core.turns import Turns
from tron_agents._networks.choice import ModelChoice
from tron_agents._networks.model import Model
from tron_agents._networks.network import FunctionNetwork
from tron_agents._networks.torch_network import TorchNetwork
from tron_agents._search.budget import MAX_NODES, TABLE_MB, Budget
from tron_agents._search.puct.results import read_results
from tron_agents._search.puct.search import node_bytes, search
from tron_agents._search.puct.tree import SETTINGS
from tron_agents._user_code.identity import is_module
from tron_env import InputError, States
from tron_env._core.states import layout_of
from tron_env._jit import Array
from tron_env._util.errors import error_context
from tron_env._util.validate import check_bool, check_float

C_PUCT = 1.5
_VALUE_SCALE = 0.1
_FOREST_BYTES = 256 << 20  # for the trees that are searched together
_MAX_TREES = 1024


class Puct(BatchAgent):
    """Monte Carlo tree search guided by a trained policy and value, as in AlphaZero.

    Args:
        run: A run folder or checkpoint with a policy network. By default that of `policy`.
        network: The factory of that run's network, if it is your own: "my_net.py:make".
        observation: Likewise its observation function, if it is your own.
        nodes: The simulations for a move; 200 if there is no other budget.
        ms: The time for a move.
        c_puct: The weight of exploration.
        contempt: What a draw costs when it plays, from 0 to 1; `analyse` has none. By default the
            `draw_penalty` that the run learned with.
        gumbel: Whether to explore at the root as in Gumbel AlphaZero, for self-play.
        table_mb: The most memory that one tree may take.
        seed: Decides its random choices.
        version: That of the shipped network, by default the latest.
    """

    trusted = True
    analyses = True

    def __init__(
        self,
        *,
        run: str | os.PathLike[str] | None = None,
        network: str | None = None,
        observation: str | None = None,
        nodes: int | None = None,
        ms: float | None = None,
        c_puct: float = C_PUCT,
        contempt: float | None = None,
        gumbel: bool = False,
        table_mb: int = TABLE_MB,
        seed: int | None = None,
        version: int | None = None,
    ) -> None:
        super().__init__(seed)
        self.budget = Budget(ms, nodes, None, table_mb, nodes_in_10_ms=200)
        self.seconds_per_move = self.budget.expected_seconds
        self._settings = np.zeros(1, SETTINGS)
        self._settings["c_puct"] = check_float("c_puct", c_puct, 0, 1000)
        self._settings["gumbel"] = check_bool("gumbel", gumbel)
        self._settings["value_scale"] = _VALUE_SCALE
        if gumbel and ms is not None:
            raise InputError("gumbel plans its simulations in advance; give nodes, and no ms")
        self.models = ModelChoice("policy", version)
        learned_with = 0.0
        if run is not None:
            from tron_agents._networks.checkpoint import Checkpoint

            checkpoint = Checkpoint(str(run))
            self.with_model(checkpoint.model(network, observation))
            penalty = checkpoint.metadata.stage.get("env", {}).get("draw_penalty", 0)
            learned_with = min(max(penalty, 0), 1)
        elif network is not None or observation is not None:
            raise InputError("network and observation name the functions of a run; give run= too")
        contempt = learned_with if contempt is None else contempt
        self._contempt = check_float("contempt", contempt, 0, 1)
        self._analysis_contempt = 0.0

    def with_model(self, model: Model) -> Self:
        if not model.has_policy:
            raise InputError("that run trained a value and no policy; play it as it is")
        if model.network.initial_state(1):
            raise InputError("puct cannot search with a recurrent network; play its policy")
        model.check_value()
        return super().with_model(model)

    def with_draw_penalty(self, penalty: float) -> Self:
        """For self-play: a contempt that holds in its analysis too."""
        self._analysis_contempt = self._contempt = penalty
        return self

    def choose(self, turns: Turns) -> Array:
        return self._search(turns, self.rng_keys(turns), blank_reports(turns, 0), self._contempt)

    def search(self, turns: Turns, rng_keys: Array, reports: Array) -> Array:
        return self._search(turns, rng_keys, reports, self._analysis_contempt)

    def _search(self, turns: Turns, rng_keys: Array, reports: Array, contempt: float) -> Array:
        """Seats of one game that are asked together share a tree."""
        with error_context(self.name):
            model = self.models.for_game(turns.game.name)
            states = model.fit(turns.states)
            return self._search_with(model, states, turns.pairs, rng_keys, reports, contempt)

    def _search_with(
        self,
        model: Model,
        states: States,
        pairs: Array,
        rng_keys: Array,
        reports: Array,
        contempt: float,
    ) -> Array:
        node_size = node_bytes(layout_of(states).game, states.players)
        settings = self._settings.copy()
        settings["draw_penalty"] = contempt
        settings["simulations"] = simulations = self._simulations(node_size)
        seconds = self.budget.seconds
        together = min(_MAX_TREES, max(1, _FOREST_BYTES // (node_size * (simulations + 1))))
        size = together if math.isinf(seconds) else 1  # A clock runs for one move at a time.

        games, firsts, trees = np.unique(pairs[:, 0], return_index=True, return_inverse=True)
        bounds = np.append(firsts, len(pairs))
        actions = np.empty(len(pairs), np.int64)
        for start in range(0, len(games), size):
            part = slice(start, start + size)
            rows = slice(bounds[start], bounds[min(start + size, len(games))])
            roots = states[games[part]]
            forest = search(roots, rng_keys[firsts[part]], settings, model, seconds)
            seats = np.column_stack([trees[rows] - start, pairs[rows, 1]])
            read_results(forest, seats, reports[rows], actions[rows])
        return actions

    def _simulations(self, node_size: int) -> int:
        fitting = self.budget.table_bytes // node_size - 1
        wanted = self.budget.max_nodes
        if fitting < wanted < MAX_NODES:
            needed = math.ceil((wanted + 1) * node_size / 2**20)
            raise InputError(f"a tree of {wanted:,} nodes needs table_mb={needed}")
        return min(wanted, fitting)


def puct(
    network: Any,
    observation: str | None = None,
    actions: str | None = None,
    *,
    nodes: int | None = None,
    ms: float | None = None,
    c_puct: float = C_PUCT,
    contempt: float = 0,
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
        contempt: What a draw costs when it plays, from 0 to 1; `analyse` has none.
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
    wrapped = TorchNetwork(network) if is_module(network) else FunctionNetwork(network)
    agent = Puct(
        nodes=nodes,
        ms=ms,
        c_puct=c_puct,
        contempt=contempt,
        gumbel=gumbel,
        table_mb=table_mb,
        seed=seed,
    )
    agent.name = name
    agent.made_from = network, observation, actions, nodes, ms, c_puct, gumbel, table_mb, seed
    if contempt:  # Stored tournaments know an agent without it by the rest alone.
        agent.made_from = agent.made_from, contempt
    return agent.with_model(Model(wrapped, observation, actions))

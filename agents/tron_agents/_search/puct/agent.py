"""The agent round the PUCT search, whatever its network is."""

import math
from typing import NamedTuple

import numpy as np

from tron_agents._search.budget import MAX_NODES, TABLE_MB, Searching
from tron_agents._search.puct.results import read_results
from tron_agents._search.puct.search import Evaluate, node_bytes, search
from tron_agents._search.puct.tree import SETTINGS
from tron_env import InputError, States
from tron_env._core.game import View
from tron_env._core.states import layout_of
from tron_env._jit import Array
from tron_env._util.validate import check_bool, check_float

C_PUCT = 1.5
_VALUE_SCALE = 0.1
_FOREST_BYTES = 256 << 20  # for the trees that are searched together
_MAX_TREES = 1024


class Evaluator(NamedTuple):
    """A network, with the states in the size that it takes."""

    states: States
    view: View
    evaluate: Evaluate


class PuctSearch(Searching):
    """Seats of one game that are asked together share a tree."""

    nodes_in_10_ms = 200

    def __init__(
        self,
        *,
        ms: float | None = None,
        nodes: int | None = None,
        table_mb: int = TABLE_MB,
        seed: int | None = None,
        c_puct: float = C_PUCT,
        gumbel: bool = False,
    ) -> None:
        super().__init__(ms=ms, nodes=nodes, table_mb=table_mb, seed=seed)
        self._settings = np.zeros(1, SETTINGS)
        self._settings["c_puct"] = check_float("c_puct", c_puct, 0, 1000)
        self._settings["gumbel"] = check_bool("gumbel", gumbel)
        self._settings["value_scale"] = _VALUE_SCALE
        if gumbel and ms is not None:
            raise InputError("gumbel plans its simulations in advance; give nodes, and no ms")

    def evaluator(self, states: States) -> Evaluator:
        raise NotImplementedError

    def _search(self, states: States, pairs: Array, rng_keys: Array, reports: Array) -> Array:
        states, view, evaluate = self.evaluator(states)
        node_size = node_bytes(layout_of(states).game, states.players)
        settings = self._settings.copy()
        settings["simulations"] = simulations = self._simulations(node_size)
        seconds = float(self.budget["seconds"][0])
        together = min(_MAX_TREES, max(1, _FOREST_BYTES // (node_size * (simulations + 1))))
        size = together if math.isinf(seconds) else 1  # A clock runs for one move at a time.

        games, firsts, trees = np.unique(pairs[:, 0], return_index=True, return_inverse=True)
        bounds = np.append(firsts, len(pairs))
        actions = np.empty(len(pairs), np.int64)
        for start in range(0, len(games), size):
            part = slice(start, start + size)
            rows = slice(bounds[start], bounds[min(start + size, len(games))])
            roots = states[games[part]]
            forest = search(roots, rng_keys[firsts[part]], settings, view, evaluate, seconds)
            seats = np.column_stack([trees[rows] - start, pairs[rows, 1]])
            wanted = reports[rows] if reports["wanted"].any() else reports[:0]
            read_results(forest, seats, wanted, actions[rows])
        return actions

    def _simulations(self, node_size: int) -> int:
        fitting = self._table_bytes // node_size - 1
        wanted = int(self.budget["max_nodes"][0])
        if fitting < wanted < MAX_NODES:
            needed = math.ceil((wanted + 1) * node_size / 2**20)
            raise InputError(f"{self.name}: a tree of {wanted:,} nodes needs table_mb={needed}")
        return min(wanted, fitting)

"""All that `neural` and the trainer take from this folder."""

from typing import Any

import numpy as np

from tron_agents._games.paper_hockey.agent import TreeWithPlans
from tron_agents._games.paper_hockey.search import init_search
from tron_agents._games.paper_hockey.self_play import MAX_EXPANDED, list_batch, play_games
from tron_agents._networks.mlp import Mlp
from tron_agents._search.budget import Budget, budget_record
from tron_agents._search.turn_search import TreeGames, TurnSearch
from tron_env._games.paper_hockey.board import BOARD, CELLS
from tron_env._games.paper_hockey.distances import MAX_ACTIVE
from tron_env._games.paper_hockey.distances import NAME as DISTANCES
from tron_env._jit import Array

_BYTES_PER_NODE = 100


class HockeyTurns(TurnSearch):
    observation = DISTANCES
    position = BOARD

    def init_search(self, budget: Budget, network: Mlp, plans: Array) -> tuple[Array, Any]:
        bot, tree = init_search(budget.record, network, budget.table_bytes)
        return bot, TreeWithPlans(tree, plans)

    def play(self, network: Mlp, starts: Array, games: TreeGames, seed: int) -> tuple[Array, Array]:
        table_bytes = (1 << 20) + games.nodes * _BYTES_PER_NODE
        bot, tree = init_search(budget_record(None, games.nodes, None), network, table_bytes)
        bot["stream"]["counter"] = seed
        boards = np.zeros(games.positions + CELLS * (1 + MAX_EXPANDED), BOARD)
        targets = np.zeros(len(boards), np.float32)
        expanded = np.zeros(MAX_EXPANDED, BOARD)
        settings = games.positions, games.explore, games.inner, games.td_lambda
        count = play_games(bot, tree, starts, *settings, expanded, boards, targets)
        return boards[:count].copy(), targets[:count].copy()

    def inputs(self, positions: Array) -> tuple[Array, Array]:
        rows = np.empty(len(positions) * MAX_ACTIVE, np.int32)
        offsets = np.zeros(len(positions) + 1, np.int32)
        list_batch(positions, rows, offsets)
        return rows[: offsets[-1]], offsets

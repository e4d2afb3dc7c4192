"""All that the generic agents and the trainer take from this folder."""

from typing import Any

from tron_agents._games.paper_hockey.agent import Memory
from tron_agents._games.paper_hockey.search import init_search
from tron_agents._games.paper_hockey.self_play import Labeller
from tron_agents._networks.mlp import Mlp
from tron_agents._search.specialist import Specialist
from tron_env._jit import Array


class PaperHockey(Specialist):
    games = ("paper-hockey",)
    tree_labeller = Labeller()

    def init_turn_search(
        self, budget: Array, network: Mlp, table_bytes: int, plans: Array
    ) -> tuple[Array, Any]:
        bot, tree = init_search(budget, network, table_bytes)
        return bot, Memory(tree, plans)

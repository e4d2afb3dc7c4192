"""`nash`: a search that plays mixed strategies."""

from typing import Any

import numpy as np

from tron_agents._agents.alphabeta import AlphaBeta
from tron_agents._core.turns import Turns
from tron_agents._games.searches import searches
from tron_agents._search.equilibrium.nodes import check_two_players
from tron_agents._search.kernel_agent import strategies_in
from tron_env import Position, States
from tron_env._core.game import Game
from tron_env._core.states import layout_of
from tron_env._jit import Array
from tron_env._util.errors import error_context


class Nash(AlphaBeta):
    """Solves the matrix game of simultaneous moves, and samples from its equilibrium.

    It is for two players, and exact where its search reaches the end. A turn-based game needs no
    mixing, so there it plays as `alphabeta`, whose settings it has.
    """

    reports_probs = True

    def check(self, position: Position) -> None:
        with error_context(self.name):
            check_two_players(position.players)

    def init_search(self, game: Game) -> tuple[Array, Any]:
        if not game.simultaneous:
            return super().init_search(game)
        init = searches(game.name).init_nash
        return init(game, self.budget, self._weights(game), **self._style_for(game))

    def action_probs(self, states: States, pairs: Array) -> Array | None:
        if np.isfinite(self.budget.seconds) or not layout_of(states).game.simultaneous:
            return None
        return super().action_probs(states, pairs)

    def search(self, turns: Turns, rng_keys: Array, reports: Array) -> Array:
        with error_context(self.name):
            check_two_players(turns.states.players)
        actions = super().search(turns, rng_keys, reports)
        if reports["wanted"].any():
            reports["strategy"] = strategies_in(reports, actions)
        return actions

"""`nash`: a search that plays mixed strategies."""

from typing import Any

import numpy as np

from tron_agents._agents.alphabeta import AlphaBeta
from tron_agents._core.compiled import strategies_in
from tron_agents._core.turns import Turns
from tron_agents._search.equilibrium.nodes import check_two_players
from tron_agents._specialists import specialist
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
        settings = self.budget, self._weights(game), self._table_bytes
        return specialist(game.name).init_nash(game, *settings, **self._style_for(game))

    def action_probs(self, states: States, pairs: Array) -> Array | None:
        if np.isfinite(self.budget["seconds"][0]) or not layout_of(states).game.simultaneous:
            return None
        return super().action_probs(states, pairs)

    def _search(self, states: States, pairs: Array, rng_keys: Array, reports: Array) -> Array:
        with error_context(self.name):
            check_two_players(states.players)
        return super()._search(states, pairs, rng_keys, reports)

    def _report(self, turns: Turns) -> tuple[Array, Array]:
        actions, reports = super()._report(turns)
        reports["strategy"] = strategies_in(reports, actions)
        return actions, reports

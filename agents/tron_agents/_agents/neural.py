"""`neural`: a search with a network's value in place of a heuristic."""

from typing import Any

import numpy as np

from tron_agents._agents.alphabeta import AlphaBeta
from tron_agents._core.turns import Turns
from tron_agents._games.searches import searches
from tron_agents._networks.choice import ModelChoice
from tron_agents._search.budget import MAX_MS, TABLE_MB
from tron_agents._search.inner_nodes import take_nodes
from tron_agents._search.network_heuristic import weights_of
from tron_env import InputError, States
from tron_env._core.game import Game
from tron_env._core.states import layout_of, records_of, wrap_records
from tron_env._jit import Array
from tron_env._util.errors import error_context
from tron_env._util.validate import check_float

_PLANS = 1 << 18  # steps that are planned and not yet played


class Neural(AlphaBeta):
    """A search that evaluates with a trained network: alpha-beta, or best-first in paper hockey.

    Args:
        turn_ms: Paper hockey only, in place of `ms`: the time for a whole turn. It searches at the
            turn's first step and then follows its plan.
        version: That of the shipped network, by default the latest.
    """

    nodes_in_10_ms = 14_000

    def __init__(
        self,
        *,
        ms: float | None = None,
        nodes: int | None = None,
        depth: int | None = None,
        table_mb: int = TABLE_MB,
        seed: int | None = None,
        contempt: float | None = None,
        apart: float | None = None,
        version: int | None = None,
        turn_ms: float | None = None,
    ) -> None:
        if ms is not None and turn_ms is not None:
            raise InputError("ms is for each step and turn_ms for a whole turn; give one")
        super().__init__(
            ms=ms if turn_ms is None else check_float("turn_ms", turn_ms, 0.01, MAX_MS),
            nodes=nodes,
            depth=depth,
            table_mb=table_mb,
            seed=seed,
            contempt=contempt,
            apart=apart,
        )
        self.models = ModelChoice("neural", version)
        self._plans = np.zeros(0 if turn_ms is None else _PLANS, np.int64)

    def search(self, turns: Turns, rng_keys: Array, reports: Array) -> Array:
        with error_context(self.name):
            self.check_view(turns.states)
        return super().search(turns, rng_keys, reports)

    def check_view(self, states: States) -> None:
        """Kernels trust that the observation fits the network."""
        layout = layout_of(states)
        view = self.models.for_game(layout.game.name).view
        has_teams = len(states.teams) < states.players
        if has_teams and view.observation != searches(layout.game.name).native:
            raise InputError(
                f"its network on {view.observation} values a seat, not a team; "
                "play the latest version, or train one by treestrap"
            )
        if layout.view(view.observation, view.actions).size != view.size:
            raise InputError("it plays only the size and players that it was trained on")

    def init_search(self, game: Game) -> tuple[Array, Any]:
        by_turns = searches(game.name).turns
        model = self.models.for_game(game.name)
        if np.isnan(model.network.compiled().parameters).any():
            raise InputError("its network has NaN in its weights")
        if by_turns and by_turns.can_evaluate(model):
            self._style_for(game)  # It refuses the settings of another game.
            return by_turns.init_search(self.budget, model.network.compiled(), self._plans)
        if len(self._plans):
            raise InputError("with this network it does not plan whole turns; use ms, not turn_ms")
        return super().init_search(game)

    def _weights(self, game: Game) -> Array:
        model = self.models.for_game(game.name)
        return weights_of(model, model.view.observation == searches(game.name).native)


class SamplingNeural(Neural):
    """Alpha-beta that keeps a `share` of its inner nodes, for one game on one thread."""

    def __init__(self, nodes: int, share: float) -> None:
        super().__init__(nodes=nodes, table_mb=min(16, 1 + nodes // 5000))
        self._share = share

    def init_search(self, game: Game) -> tuple[Array, Any]:
        bot, memory = super().init_search(game)
        self._nodes = bot["inner"]
        self._nodes["share"] = self._share
        return bot, memory

    def take_nodes(self, like: States) -> tuple[States, Array, Array]:
        """Those since the last call, each with a seat and its value."""
        records, seats, values = take_nodes(self._nodes, records_of(like).dtype)
        return wrap_records(layout_of(like), records), seats, values

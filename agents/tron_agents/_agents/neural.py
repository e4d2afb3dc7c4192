"""`neural`: a search with a network's value in place of a heuristic."""

from typing import Any

import numpy as np

from tron_agents._agents.alphabeta import AlphaBeta
from tron_agents._agents.learned import Learned
from tron_agents._search.budget import MAX_MS, TABLE_MB
from tron_agents._search.network_heuristic import weights_of
from tron_agents._specialists import specialist
from tron_env import InputError, States
from tron_env._core.game import Game
from tron_env._core.states import layout_of
from tron_env._jit import Array
from tron_env._util.errors import error_context
from tron_env._util.validate import check_float

_PLANS = 1 << 18  # steps that are planned and not yet played


class Neural(Learned, AlphaBeta):
    """A search that evaluates with a trained network: alpha-beta, or best-first in paper hockey.

    Args:
        turn_ms: Paper hockey only, in place of `ms`: the time for a whole turn. It searches at the
            turn's first step and then follows its plan.
        version: That of the shipped network, by default the latest.
    """

    _kind = "neural"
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
        self.set_version(version)
        self._plans = np.zeros(0 if turn_ms is None else _PLANS, np.int64)

    def _search(self, states: States, pairs: Array, rng_keys: Array, reports: Array) -> Array:
        if len(states.teams) < states.players:
            raise InputError(f"{self.name}: its network values a seat, not a team; use alphabeta")
        layout = layout_of(states)
        with error_context(self.name):  # Kernels trust that the observation fits the network.
            view = self._model(layout.game).view
            if layout.view(view.observation, view.actions).size != view.size:
                raise InputError("it plays only the size and players that it was trained on")
        return super()._search(states, pairs, rng_keys, reports)

    def init_search(self, game: Game) -> tuple[Array, Any]:
        own = specialist(game.name)
        model = self._model(game)
        if own.tree_labeller and own.tree_labeller.observation == model.view.observation:
            self._style_for(game)  # It refuses the settings of another game.
            network = model.network.compiled()
            return own.init_turn_search(self.budget, network, self._table_bytes, self._plans)
        if len(self._plans):
            raise InputError("with this network it does not plan whole turns; use ms, not turn_ms")
        return super().init_search(game)

    def _weights(self, game: Game) -> Array:
        model = self._model(game)
        return weights_of(model.network.compiled(), model.view)

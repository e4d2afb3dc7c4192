"""`neural`: alpha-beta with a network's value in place of a heuristic."""

from tron_agents._baselines.alphabeta import AlphaBeta
from tron_agents._core.mlp import Mlp
from tron_agents._neural.model import Learned
from tron_agents._search.budget import TABLE_MB
from tron_agents._search.network_heuristic import weights_of
from tron_env import InputError, States
from tron_env._internal import Array, Game, error_context, layout_of


class Neural(Learned, AlphaBeta):
    """Alpha-beta that evaluates positions with a trained network."""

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
    ) -> None:
        super().__init__(
            ms=ms,
            nodes=nodes,
            depth=depth,
            table_mb=table_mb,
            seed=seed,
            contempt=contempt,
            apart=apart,
        )
        self.set_version(version)

    def _search(self, states: States, pairs: Array, rng_keys: Array, reports: Array) -> Array:
        if len(states.teams) < states.players:
            raise InputError(f"{self.name}: its network values a seat, not a team; use alphabeta")
        if self._own:  # Kernels trust that the observation is as long as the network's input.
            layout = layout_of(states)
            with error_context(self.name):
                view = self._model(layout.game).view
                if layout.view(view.observation, view.actions).size != view.size:
                    raise InputError("it plays only the size and players that it was trained on")
        return super()._search(states, pairs, rng_keys, reports)

    def _weights(self, game: Game) -> Array:
        model = self._model(game)
        assert isinstance(model.network, Mlp)
        return weights_of(model.network, model.view)

"""`neural`: alpha-beta with a network's value in place of a heuristic."""

from tron_agents._alphabeta import AlphaBeta
from tron_agents._budget import TABLE_MB
from tron_agents._learned import Learned
from tron_agents._network import Mlp
from tron_agents._network_heuristic import weights_of
from tron_env import InputError
from tron_env._errors import at
from tron_env._game import Game
from tron_env._jit import Array


class Neural(Learned, AlphaBeta):
    """Alpha-beta that judges positions by a trained network."""

    _kind, nodes_in_10_ms = "neural", 14_000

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

    def _think(
        self, game: Game, states: Array, pairs: Array, noise: Array, reports: Array
    ) -> Array:
        if self._own:  # Kernels trust that the observation is as long as the network's input.
            with at(self.name):
                view = self._brain(game).view
                if game.view(states[:1], view.observation, view.actions).size != view.size:
                    raise InputError("it plays only the size and players that it was trained on")
        return super()._think(game, states, pairs, noise, reports)

    def _weights(self, game: Game) -> Array:
        brain = self._brain(game)
        assert isinstance(brain.forward, Mlp)
        return weights_of(brain.forward, brain.view)

"""`alphabeta`: Tron's own search in Tron, and the plain one in every other game."""

from typing import Any

from tron_agents import _minimax
from tron_agents._budget import TABLE_MB, Searching
from tron_agents._heuristics import Choice
from tron_agents._tron import alphabeta as tron
from tron_agents._tron.simple import GAMES
from tron_env import InputError
from tron_env._errors import flag, real
from tron_env._game import Game
from tron_env._heuristic import Heuristic
from tron_env._jit import Array


class AlphaBeta(Searching):
    """Alpha-beta; in Tron on trees of chambers, with an endgame solver. The strongest baseline."""

    nodes_in_10_ms = tron.NODES_IN_10_MS

    def __init__(
        self,
        *,
        ms: float | None = None,
        nodes: int | None = None,
        depth: int | None = None,
        table_mb: int = TABLE_MB,
        seed: int | None = None,
        heuristic: Any = None,
        contempt: float = 5.0,
        apart: float = 20.0,
        selective: bool = True,
        **weights: float,
    ) -> None:
        super().__init__(ms=ms, nodes=nodes, depth=depth, table_mb=table_mb, seed=seed)
        self._heuristic = Choice(heuristic, weights, type(self))
        self._selective = flag("selective", selective)
        self._style: dict[str, Any] = {  # for Tron's search
            "contempt": real("contempt", contempt, -1000, 1000),
            "apart": real("apart", apart, 0, 1000),
            "selective": self._selective,
            "splits": True,
        }

    def _heuristic_for(self, game: Game) -> Heuristic:
        return self._heuristic.chosen(game, game.search_heuristic or game.heuristic)

    def _weights(self, game: Game) -> Array:
        return self._heuristic_for(game)._weights(self._heuristic.values)

    def _equip(self, game: Game) -> tuple[Array, Any]:
        parts = self._budget, self._weights(game), self._table_bytes
        if game.name in GAMES:
            return tron.equip(tron.SOLVING, *parts, **self._style)
        if game.simultaneous:
            raise InputError(f"{self.name} plays Tron and games in turns; try uct for {game.name}")
        return _minimax.equip(game, *parts, self._selective)

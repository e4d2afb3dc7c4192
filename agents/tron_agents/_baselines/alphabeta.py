"""`alphabeta`: a game's own search where it has one, and else the plain one."""

from typing import Any

from tron_agents._search.budget import TABLE_MB, Searching
from tron_agents._search.heuristics import Choice
from tron_agents._specialists import specialist
from tron_env import InputError
from tron_env._internal import Array, Game, Heuristic, check_bool, check_float


class AlphaBeta(Searching):
    """Alpha-beta; in Tron on trees of chambers, with an endgame solver. The strongest baseline."""

    def __init__(
        self,
        *,
        ms: float | None = None,
        nodes: int | None = None,
        depth: int | None = None,
        table_mb: int = TABLE_MB,
        seed: int | None = None,
        heuristic: Any = None,
        contempt: float | None = None,
        apart: float | None = None,
        selective: bool = True,
        **weights: float,
    ) -> None:
        super().__init__(ms=ms, nodes=nodes, depth=depth, table_mb=table_mb, seed=seed)
        self._heuristic = Choice(heuristic, weights, type(self))
        self._selective = check_bool("selective", selective)
        given = ("contempt", contempt, -1000), ("apart", apart, 0)
        self._style = {
            k: check_float(k, value, low, 1000) for k, value, low in given if value is not None
        }

    def heuristic_for(self, game: Game) -> Heuristic:
        return self._heuristic.chosen(game, game.search_heuristic or game.heuristic)

    def _weights(self, game: Game) -> Array:
        return self.heuristic_for(game).weights_record(self._heuristic.values)

    def init_search(self, game: Game) -> tuple[Array, Any]:
        own = specialist(game.name)
        for setting in self._style.keys() - own.style.keys():
            raise InputError(f"the search for {game.name} has no setting {setting}; leave it out")
        style = {**own.style, **self._style, "selective": self._selective}
        return own.search(game, self.budget, self._weights(game), self._table_bytes, **style)

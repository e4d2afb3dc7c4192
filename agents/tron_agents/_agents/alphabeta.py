"""`alphabeta`: a game's own search where it has one, and else the generic one."""

from typing import Any

from tron_agents._search.budget import TABLE_MB, Searching
from tron_agents._search.heuristics import HeuristicChoice
from tron_agents._specialists import specialist
from tron_env import InputError
from tron_env._core.game import Game
from tron_env._core.heuristic import Heuristic
from tron_env._jit import Array
from tron_env._util.validate import check_bool, check_float


class AlphaBeta(Searching):
    """Alpha-beta; in Tron on trees of chambers, with an endgame solver. The strongest baseline.

    Args:
        ms: The time for a move, in milliseconds.
        nodes: The nodes for a move; 20,000 if no limit is given.
        depth: The maximum depth: in Tron in rounds of all players, elsewhere in actions.
        table_mb: All the memory of the search.
        seed: Makes the tie-breaking repeatable.
        heuristic: The static evaluation: a heuristic, its name or its file; by default the game's.
        contempt: Tron only: a draw scores this many cells below an even position; by default 5.
        apart: Tron only: the score, in cells, for each move of lead once the players are
            separated; by default 20.
        selective: Whether to use one-reply extensions and late move reductions.
        **weights: Parameters of the heuristic.
    """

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
        self._heuristic = HeuristicChoice(heuristic, weights, type(self))
        self._selective = check_bool("selective", selective)
        self._style = {}
        if contempt is not None:
            self._style["contempt"] = check_float("contempt", contempt, -1000, 1000)
        if apart is not None:
            self._style["apart"] = check_float("apart", apart, 0, 1000)

    def heuristic_for(self, game: Game) -> Heuristic:
        return self._heuristic.chosen(game, game.search_heuristic or game.heuristic)

    def _weights(self, game: Game) -> Array:
        return self.heuristic_for(game).weights_record(self._heuristic.values)

    def init_search(self, game: Game) -> tuple[Array, Any]:
        settings = self.budget, self._weights(game), self._table_bytes
        return specialist(game.name).init_search(game, *settings, **self._style_for(game))

    def _style_for(self, game: Game) -> dict[str, Any]:
        own = specialist(game.name)
        for setting in self._style.keys() - own.style.keys():
            raise InputError(f"the search for {game.name} has no setting {setting}; leave it out")
        return {**own.style, **self._style, "selective": self._selective}

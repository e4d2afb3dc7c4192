"""`alphabeta`: a game's own search where it has one, and else the generic one."""

from typing import Any, Self

from tron_agents._games.searches import searches
from tron_agents._search.budget import MAX_PLIES, NODES_IN_10_MS, TABLE_MB, Budget
from tron_agents._search.heuristics import HeuristicChoice
from tron_agents._search.kernel_agent import KernelAgent
from tron_env import InputError
from tron_env._core.game import Game
from tron_env._core.heuristic import Heuristic
from tron_env._jit import Array
from tron_env._util.validate import check_bool, check_float

_LEAST_CONTEMPT = 1.0  # in cells; enough to prefer an even position to a draw


class AlphaBeta(KernelAgent):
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

    analyses = True
    max_plies = MAX_PLIES
    nodes_in_10_ms = NODES_IN_10_MS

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
        super().__init__(seed)
        self.budget: Budget = Budget(ms, nodes, depth, table_mb, self.nodes_in_10_ms)
        self.seconds_per_move = self.budget.expected_seconds
        self._heuristic = HeuristicChoice(heuristic, weights, type(self))
        self._selective = check_bool("selective", selective)
        self._style = {}
        self._has_contempt = True
        if contempt is not None:
            self._style["contempt"] = check_float("contempt", contempt, -1000, 1000)
        if apart is not None:
            self._style["apart"] = check_float("apart", apart, 0, 1000)

    def without_contempt(self) -> Self:
        """A draw is then worth about 0 in every game, as it should be in labels."""
        self._has_contempt = False
        return self

    def heuristic_for(self, game: Game) -> Heuristic:
        return self._heuristic.chosen(game, game.search_heuristic or game.heuristic)

    def _weights(self, game: Game) -> Array:
        return self.heuristic_for(game).weights_record(self._heuristic.values)

    def init_search(self, game: Game) -> tuple[Array, Any]:
        init = searches(game.name).init_alphabeta
        return init(game, self.budget, self._weights(game), **self._style_for(game))

    def _style_for(self, game: Game) -> dict[str, Any]:
        style = {**searches(game.name).style, "selective": self._selective}
        for setting in self._style.keys() - style.keys():
            raise InputError(f"the search for {game.name} has no setting {setting}; leave it out")
        if "contempt" in style and not self._has_contempt:
            style["contempt"] = _LEAST_CONTEMPT
        return {**style, **self._style}

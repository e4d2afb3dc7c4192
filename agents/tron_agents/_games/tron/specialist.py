"""All that the generic agents, the arena and the viewer take from this folder."""

from collections.abc import Callable, Iterator
from typing import Any

from tron_agents._core.replay import Replay
from tron_agents._games.tron import records, regions
from tron_agents._games.tron.baselines import GAMES, Chaser, Hugger
from tron_agents._games.tron.equilibrium import hooks, nash
from tron_agents._games.tron.protocols import CodinGame, Contest2010
from tron_agents._games.tron.rules_bot import Rules
from tron_agents._games.tron.search import agents
from tron_agents._search.specialist import Specialist
from tron_env import Position
from tron_env._core.game import Game
from tron_env._jit import Array


class Tron(Specialist):
    games = GAMES
    agents = {"hugger": Hugger, "chaser": Chaser, "rules": Rules, "territory": agents.Territory}
    protocols = Contest2010(), CodinGame()
    style = {"contempt": 5.0, "apart": 20.0}
    legends = {
        "Territory": "Territory: the cells that each seat reaches first, in its colour.",
        "Chambers": "Chambers: areas that no single cell cuts in two, each in its own colour.",
        "Articulation": "Articulation: cells that cut their area in two once they are filled.",
    }

    def init_nash(
        self, game: Game, budget: Array, weights: Array, table_bytes: int, **style: Any
    ) -> tuple[Array, Any]:
        return nash.init_search(game, budget, weights, table_bytes, **style)

    def init_solver(self, game: Game, table_bytes: int) -> tuple[Array, Any]:
        return hooks.init_solver(game, table_bytes)

    def init_search(
        self, game: Game, budget: Array, weights: Array, table_bytes: int, **style: Any
    ) -> tuple[Array, Any]:
        return agents.init_search(
            agents.SOLVING, budget, weights, table_bytes, detects_separation=True, **style
        )

    def is_record(self, first_line: str) -> bool:
        return records.is_record(first_line)

    def lazy_records(self, lines: Iterator[str], name: str) -> Iterator[Callable[[], Replay]]:
        return records.lazy_records(lines, name)

    def overlays(self, position: Position) -> dict[str, str]:
        return regions.overlays(position)

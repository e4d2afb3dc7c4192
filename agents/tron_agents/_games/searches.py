"""The searches and agents of each game: its own where it has any, and else the generic ones."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from tron_agents._core.agent import Agent
from tron_agents._games.paper_hockey.turn_search import HockeyTurns
from tron_agents._games.tron.baselines import GAMES, Chaser, Hugger
from tron_agents._games.tron.endgame.adjudication import Adjudicator
from tron_agents._games.tron.equilibrium import hooks, nash
from tron_agents._games.tron.rules_bot import Rules
from tron_agents._games.tron.search import agents
from tron_agents._search import alphabeta
from tron_agents._search.equilibrium import nodes, strategies
from tron_agents._search.turn_search import TurnSearch
from tron_env._core.game import Game
from tron_env._jit import Array

# From a game, a `Budget`, a heuristic's weights and the `style` to a bot and its memory.
InitSearch = Callable[..., tuple[Array, Any]]


class Searches(NamedTuple):
    init_alphabeta: InitSearch = alphabeta.init_search
    init_nash: InitSearch = strategies.init_search  # for a simultaneous game
    init_solver: Callable[[Game, int], tuple[Array, nodes.SolverMemory]] = nodes.init_solver
    style: Mapping[str, float] = {}  # the settings that only its search has, with their defaults
    turns: TurnSearch | None = None
    # The observation for which its alpha-beta has a quantised network. It describes every seat, so
    # one network serves any number of players, and teams.
    native: str | None = None
    # Makes a function that ends, in place, those of some states whose result can be computed.
    new_adjudicator: Callable[[], Callable[[Array], None]] | None = None


AGENTS: dict[str, type[Agent]] = {
    "hugger": Hugger,
    "chaser": Chaser,
    "rules": Rules,
    "territory": agents.Territory,
}
_TRON = Searches(
    agents.init_search,
    nash.init_search,
    hooks.init_solver,
    style={"contempt": 5.0, "apart": 20.0},
    native="zones",
    new_adjudicator=Adjudicator,
)
_BY_GAME = {**dict.fromkeys(GAMES, _TRON), "paper-hockey": Searches(turns=HockeyTurns())}


def searches(game: str) -> Searches:
    return _BY_GAME.get(game, Searches())

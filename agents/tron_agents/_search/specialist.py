"""What the agents may know of a game beyond its interface."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from tron_agents._core.agent import Agent
from tron_agents._core.protocol import Protocol
from tron_agents._core.replay import Replay
from tron_agents._networks.mlp import Mlp
from tron_agents._search import alphabeta
from tron_agents._search.equilibrium import nodes, strategies
from tron_agents._search.tree_learning import TreeLabeller
from tron_env import InputError, Position
from tron_env._core.game import Game
from tron_env._core.heuristic import default_heuristic
from tron_env._jit import Array


class Specialist:
    """Game-specific agents, search and formats. This base serves the games that have none."""

    games: Sequence[str] = ()
    agents: Mapping[str, type[Agent]] = {}  # those that play only these games
    protocols: Sequence[Protocol] = ()
    style: Mapping[str, float] = {}  # the settings that only its search has, with their defaults
    legends: Mapping[str, str] = {}  # what each of the `overlays` shows
    tree_labeller: TreeLabeller | None = None  # if it has a search over whole turns

    def init_nash(
        self, game: Game, budget: Array, weights: Array, table_bytes: int, **style: Any
    ) -> tuple[Array, Any]:
        """The bot and the memory of `nash`, for a simultaneous game."""
        if not style["selective"]:
            raise InputError(f"the search for {game.name} has no setting selective; leave it out")
        return strategies.init_search(game, budget, weights, table_bytes)

    def init_solver(self, game: Game, table_bytes: int) -> tuple[Array, nodes.Memory]:
        """The bot and the memory of `equilibrium`."""
        weights = default_heuristic(game, game.search_heuristic or game.heuristic).weights_record({})
        bot = nodes.new_bot(game, weights, "generic solver")
        return bot, nodes.solver_memory(game, table_bytes // 2)

    def init_search(
        self, game: Game, budget: Array, weights: Array, table_bytes: int, **style: Any
    ) -> tuple[Array, Any]:
        """The bot and the memory of `alphabeta`."""
        if game.simultaneous:
            raise InputError(f"its generic search needs a turn-based game; try uct for {game.name}")
        return alphabeta.init_search(game, budget, weights, table_bytes, **style)

    def init_turn_search(
        self, budget: Array, network: Mlp, table_bytes: int, plans: Array
    ) -> tuple[Array, Any]:
        """The bot and the memory of `neural`, for a network on the observation of `tree_labeller`.

        Unless the int64 table `plans` is empty, it searches only at the first step of a turn.
        """
        raise NotImplementedError

    def is_record(self, first_line: str) -> bool:
        """Whether a file that begins so holds the games of some other program."""
        return False

    def lazy_records(self, lines: Iterator[str], name: str) -> Iterator[Callable[[], Replay]]:
        """For each game in such a file, a function that parses and checks it."""
        raise NotImplementedError

    def overlays(self, position: Position) -> dict[str, str]:
        """The viewer's overlays by name, a character per cell: `.`, a colour's digit or `x`."""
        return {}

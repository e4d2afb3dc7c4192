"""What the agents may know of a game beyond its interface."""

from collections.abc import Mapping, Sequence
from typing import Any

from tron_agents import _minimax
from tron_agents._agent import Agent
from tron_agents._protocol import Protocol
from tron_agents._replay import Replay
from tron_env import InputError, Position
from tron_env._game import Game
from tron_env._jit import Array


class Specialist:
    """This base is for the games of which they know nothing more."""

    games: Sequence[str] = ()
    agents: Mapping[str, type[Agent]] = {}  # those that play only these games
    protocols: Sequence[Protocol] = ()
    style: Mapping[str, float] = {}  # the settings that only its search has, with their defaults

    def search(
        self, game: Game, budget: Array, weights: Array, size: int, **style: Any
    ) -> tuple[Array, Any]:
        """The bot and the memory of `alphabeta`."""
        if game.simultaneous:
            raise InputError(f"its plain search is for games in turns; try uct for {game.name}")
        return _minimax.equip(game, budget, weights, size, **style)

    def read_record(self, text: str, name: str) -> Replay | None:
        """The game in a file of some other program, or None if it is no such file."""
        return None

    def overlays(self, position: Position) -> dict[str, str]:
        """For the viewer, by name a letter for each cell: `.`, a colour's digit, or `x`."""
        return {}

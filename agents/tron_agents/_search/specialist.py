"""What the agents may know of a game beyond its interface."""

from collections.abc import Mapping, Sequence
from typing import Any

from tron_agents._core.agent import Agent
from tron_agents._core.protocol import Protocol
from tron_agents._core.replay import Replay
from tron_agents._search import alphabeta
from tron_env import InputError, Position
from tron_env._internal import Array, Game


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
        return alphabeta.equip(game, budget, weights, size, **style)

    def read_record(self, text: str, name: str) -> Replay | None:
        """The game in a file of some other program, or None if it is no such file."""
        return None

    def overlays(self, position: Position) -> dict[str, str]:
        """For the viewer, by name a letter for each cell: `.`, a colour's digit, or `x`."""
        return {}

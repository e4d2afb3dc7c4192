"""What the viewer can lay over the board of a game."""

from collections.abc import Mapping

from tron_agents._games.tron import regions
from tron_agents._games.tron.baselines import GAMES
from tron_env import Position


def legends(game: str) -> Mapping[str, str]:
    """What each of its `overlays` shows."""
    return regions.LEGENDS if game in GAMES else {}


def overlays(position: Position) -> dict[str, str]:
    """By name, a character per cell: `.`, a colour's digit or `x`."""
    return regions.overlays(position) if position.game in GAMES else {}

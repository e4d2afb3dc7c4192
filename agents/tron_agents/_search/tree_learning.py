"""Temporary."""

from tron_agents._search.turn_search import TreeGames  # noqa: F401
from tron_agents._search.turn_search import TurnSearch as TreeLabeller  # noqa: F401

"""Temporary."""

from tron_agents._games.protocol import Protocol  # noqa: F401

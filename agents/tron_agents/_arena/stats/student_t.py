"""Moved to `intervals`."""

from tron_agents._arena.stats.intervals import t_975

__all__ = ["t_975"]

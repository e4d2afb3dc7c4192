"""Temporary."""

from tron_agents._search.stack import Worker, stack_bytes, stop_searches  # noqa: F401

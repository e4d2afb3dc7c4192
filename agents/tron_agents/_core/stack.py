"""Temporary."""

from tron_agents._search.stack import call_with_stack  # noqa: F401

"""Temporary."""

from tron_agents._core.batch_agent import BatchAgent as Learned  # noqa: F401

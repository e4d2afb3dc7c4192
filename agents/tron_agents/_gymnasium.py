"""Gymnasium specs and Minari datasets name the environments by this path, so it must stay."""

from tron_agents._envs.gymnasium import SingleEnv, VectorEnv

__all__ = ["SingleEnv", "VectorEnv"]

"""Gymnasium specs and Minari datasets from tron-env 0.1 name the environments by this path."""

from tron_agents.gymnasium import SingleEnv, VectorEnv

__all__ = ["SingleEnv", "VectorEnv"]

"""Checkpoints, and the agents that play by a trained network."""

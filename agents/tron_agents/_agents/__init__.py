"""The agents that play every game."""

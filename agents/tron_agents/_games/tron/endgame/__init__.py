"""The longest path for a player who is cut off from the others."""

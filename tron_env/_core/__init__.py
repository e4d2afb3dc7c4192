"""The game interface, and positions, states and batches of any game."""

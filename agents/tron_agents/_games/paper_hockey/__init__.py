"""What the agents know of paper hockey: a search over whole turns, and its self-play."""

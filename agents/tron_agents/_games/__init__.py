"""What the agents know of particular games, one folder for each."""

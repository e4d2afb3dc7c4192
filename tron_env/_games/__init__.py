"""One folder for each game. Each lists its rule sets as `GAMES`."""

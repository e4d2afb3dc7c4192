"""PPO, against fixed opponents or a league."""

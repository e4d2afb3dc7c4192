"""Paper hockey, of the CS Games 2017, also known as paper soccer."""

from tron_env._games.paper_hockey.game import PaperHockey

GAMES = (PaperHockey(),)

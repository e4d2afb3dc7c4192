"""Tron under two rule sets: the 2010 Google AI Challenge's, and CodinGame's."""

from tron_env._games.tron.game import Classic, CodinGame

GAMES = (Classic(), CodinGame())

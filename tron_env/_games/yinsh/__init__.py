"""Yinsh, by Kris Burm."""

from tron_env._games.yinsh.game import Yinsh

GAMES = (Yinsh(),)

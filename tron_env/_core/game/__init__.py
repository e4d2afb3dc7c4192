"""The Python half of the game interface. `hooks` has the kernel half."""

from tron_env._core.game.checks import check_options, checked_setup, checked_view
from tron_env._core.game.registry import DEFAULT_GAME, every_game, find_game, game_names
from tron_env._core.game.rules import Game, Setup
from tron_env._core.game.ui import Ending
from tron_env._core.game.view import View, split_radius, with_radius

__all__ = [
    "DEFAULT_GAME",
    "Ending",
    "Game",
    "Setup",
    "View",
    "check_options",
    "checked_setup",
    "checked_view",
    "every_game",
    "find_game",
    "game_names",
    "split_radius",
    "with_radius",
]

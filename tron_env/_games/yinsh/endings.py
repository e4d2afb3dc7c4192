"""Why a game of Yinsh ended."""

from tron_env._core.game import Ending
from tron_env._games.yinsh.board import ACTIONS, PASS
from tron_env._games.yinsh.drawing import centre
from tron_env._jit import Array


def ending(seat: int, action: int, after: Array) -> Ending:
    """For the last action of a game."""
    taken = after["taken"][0].tolist()
    count = f"rings taken: {taken[0]} to {taken[1]}"
    if action == PASS:
        return seat, f"passed, and neither side can move; {count}", None
    place = centre(ACTIONS[action].points[-1])
    if taken[seat] < after["goal"][0]:
        return seat, f"ended the game with no marker left; {count}", place
    return seat, "took three rings" if taken[seat] == 3 else "took the first ring", place

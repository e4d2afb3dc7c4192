"""The render modes that all standard environments share."""

import sys

from tron_env._core.position import Position, drawing_of
from tron_env._jit import Array
from tron_env._util.validate import check_choice

_MODES = ["ansi", "rgb_array", "human"]
METADATA = {"render_modes": _MODES, "render_fps": 10}
_CLEAR_SCREEN = "\x1b[H\x1b[2J"


def checked_mode(mode: str | None) -> str | None:
    return None if mode is None else check_choice("render_mode", mode, _MODES)


def render(position: Position, mode: str | None) -> str | Array | None:
    """`human` redraws the terminal, so it works over SSH and needs no window library."""
    if mode == "ansi":
        return position.to_text()
    if mode == "rgb_array":
        return drawing_of(position).pixels()
    if mode == "human":
        print(_CLEAR_SCREEN if sys.stdout.isatty() else "", position, sep="", flush=True)
    return None

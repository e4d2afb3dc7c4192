"""What a game of your own is built from. docs/add-a-game.md goes through an example."""

from tron_env._core.board_graph import BoardGraph
from tron_env._core.game import Game, Setup, View
from tron_env._core.heuristic import heuristic
from tron_env._core.hooks import (
    choices,
    is_legal,
    key,
    observe,
    place_last,
    play,
    potential,
    state_record,
)
from tron_env._core.rng import mix
from tron_env._jit import inline, record, variant
from tron_env._util.drawing import SEAT_COLOURS, Disc, Drawing, Label, Line, Rect, Ring

__all__ = [
    "SEAT_COLOURS",
    "BoardGraph",
    "Disc",
    "Drawing",
    "Game",
    "Label",
    "Line",
    "Rect",
    "Ring",
    "Setup",
    "View",
    "choices",
    "heuristic",
    "inline",
    "is_legal",
    "key",
    "mix",
    "observe",
    "place_last",
    "play",
    "potential",
    "record",
    "state_record",
    "variant",
]

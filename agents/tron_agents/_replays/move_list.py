"""A game as people type it: its moves, with any numbers, commas and comments between them."""

import re
from collections.abc import Mapping
from typing import Any

import tron_env
from tron_agents._core.replay import Replay
from tron_env import InputError
from tron_env._core.batch_kernels import FORFEIT
from tron_env._core.game import every_game, find_game
from tron_env._util.errors import error_context

_RESIGNATIONS = ("resign", "resigns")
_NOT_MOVES = re.compile(r"#.*|(?<!\S)\d+[.)]|[,;]")
_DASHES = str.maketrans("\u2010\u2011\u2013\u2014\u2212", "-----")


def read_moves(text: str, game: str | None, options: Mapping[str, Any]) -> Replay:
    lines = enumerate(text.translate(_DASHES).split("\n"), 1)
    words = [(k, word) for k, line in lines for word in _NOT_MOVES.sub(" ", line).split()]
    candidates = every_game() if game is None else [find_game(game)]
    typed = [one for one in candidates if one.fixed_start and not one.simultaneous]
    if game is None:
        typed = [one for one in typed if words and words[0][1].lower() in one.action_ids]
    if len(typed) != 1:
        raise InputError(
            "not a replay file from --save, a 2010 record that begins with +OK|, or the moves of a "
            "turn-based game with a fixed start; if it is the last, name it with --game"
        )
    typed[0].check_options(options)
    if not any(word.lower() in typed[0].action_ids for _, word in words):
        # Beside the names of actions, a bare number is more likely a move's number than a move.
        words = [(k, name) for k, word in words for name in typed[0].split_moves(word)]
    start = now = tron_env.new_position(typed[0].name, **options)
    moves = []
    for number, (line, word) in enumerate(words, 1):
        with error_context(f"line {line}, move {number}"):
            if now.over:
                raise InputError("the game has ended already")
            action = FORFEIT if word.lower() in _RESIGNATIONS else now.parse(word)
            now = now.forfeit(*now.active) if action == FORFEIT else now.play(action)
        moves.append((action,))
    if not now.over:
        raise InputError(
            f"it stops after move {len(moves)}, before the game ends; add 'resign' if one resigned"
        )
    return Replay(start, tuple(f"seat {seat}" for seat in range(start.players)), 0, tuple(moves))

"""A Yinsh position as text, and packed.

The text has a line for each number from 11 down, with a column for each letter. `W` and `B` are
rings, and `w` and `b` markers. Then come the rings that each seat has taken and what is due:

    taken 0 1 of 3, seat 1 moves next
    seat 0: take a row
"""

import re

import numpy as np

from tron_env._core.notation import filled_lines, require
from tron_env._games.yinsh import board
from tron_env._games.yinsh.board import MOVE, PLACE, POINTS, SIDE, TAKE_RING, TAKE_ROW
from tron_env._games.yinsh.rules import MARKERS, RINGS, STATE
from tron_env._jit import Array
from tron_env._jit.uint128 import halves, indices

PIECES = ".WBwb"
PHASES = ("place a ring", "move a ring", "take a row", "take a ring")
_RETURNS = {"seat 0 won": (1, -1), "seat 1 won": (-1, 1), "drawn": (0, 0)}
_SCORE = re.compile(r"taken ([0-3]) ([0-3]) of ([13]), seat ([01]) moves next")
_DUE = re.compile(rf"(?:seat ([01])|({'|'.join(_RETURNS)}), due): ({'|'.join(PHASES)})")
_READING_ORDER = sorted(POINTS, key=lambda point: (-(point % SIDE), point))


def pieces(state: Array) -> dict[int, str]:
    """By point, one of PIECES."""
    sets = [*state["rings"][0], *state["markers"][0]]
    found = {p: piece for piece, held in zip(PIECES[1:], sets, strict=True) for p in indices(held)}
    return {point: found.get(point, PIECES[0]) for point in POINTS}


def with_pieces(state: Array, held: dict[int, str]) -> Array:
    changed = state.copy()
    sets = [halves(point for point in held if held[point] == piece) for piece in PIECES[1:]]
    changed["rings"], changed["markers"] = sets[:2], sets[2:]
    return changed


def pack(state: Array) -> bytes:
    """26 bytes: the points as a number in base 5, and what is due. Rings taken follow from it."""
    game = state[0]
    digits = "".join(str(PIECES.index(piece)) for piece in pieces(state).values())
    turn = game["active"] + 2 if game["active"] else int(game["returns"][0]) + 1
    due = np.ravel_multi_index(
        (turn, game["phase"], game["next_mover"], game["goal"]), (5, 4, 2, 4)
    )
    return int(digits, 5).to_bytes(25) + bytes([due])


def to_text(state: Array) -> str:
    game = state[0]
    held = pieces(state)
    rows = [
        f"{y + 1:2} {' '.join(held.get(SIDE * x + y, ' ') for x in range(SIDE))}".rstrip()
        for y in reversed(range(SIDE))
    ]
    ends = [
        f"{text}, due" for text, returns in _RETURNS.items() if returns[0] == game["returns"][0]
    ]
    who = f"seat {game['active'] >> 1}" if game["active"] else ends[0]
    taken = f"taken {game['taken'][0]} {game['taken'][1]} of {game['goal']}"
    status = f"{taken}, seat {game['next_mover']} moves next\n{who}: {PHASES[game['phase']]}\n"
    return "\n".join([*rows, f"   {' '.join('abcdefghijk')}", status])


def from_text(text: str) -> Array:
    lines = filled_lines(text)
    require(len(lines) == SIDE + 3, f"it must have {SIDE + 3} lines after the game's name")
    held = [piece for line in lines[:SIDE] for piece in line.split()[1:]]
    require(len(held) == len(POINTS) and set(held) <= set(PIECES), f"it needs 85 of {PIECES}")
    score, due = _SCORE.fullmatch(lines[-2]), _DUE.fullmatch(lines[-1])
    require(score and due, "its last two lines must give the rings taken and what is due")
    assert score and due
    state = with_pieces(np.zeros(1, STATE), dict(zip(_READING_ORDER, held, strict=True)))
    game = state[0]
    *game["taken"], game["goal"], game["next_mover"] = map(int, score.groups())
    game["phase"] = PHASES.index(due[3])
    if due[2]:
        game["returns"] = _RETURNS[due[2]]
    else:
        game["playing"], game["active"] = 3, 1 << int(due[1])
    _check(state)
    return state


def _check(state: Array) -> None:
    game = state[0]
    held = pieces(state)
    white, black, *markers = (list(held.values()).count(piece) for piece in PIECES[1:])
    seat = game["active"] >> 1
    phase = game["phase"]
    taken = game["taken"].tolist()
    if phase == PLACE:
        in_turn = black < RINGS and white == black + game["next_mover"]
        require(in_turn and not sum(markers + taken), "rings are placed in turn, before all else")
    else:
        require([RINGS - white, RINGS - black] == taken, "each side has 5 rings, taken or not")
    if game["active"]:
        rows = [action.points for action in board.ACTIONS if action.phase == TAKE_ROW]
        owners = {
            side for side in (0, 1) for row in rows if all(held[p] == "wb"[side] for p in row)
        }
        require(sum(markers) + (phase == MOVE) <= MARKERS, "it has too many markers")
        require(max(taken) < game["goal"], "the game has been won")
        require(
            phase > MOVE or seat == game["next_mover"], "the next mover must be the active seat"
        )
        fitting = seat in owners if phase == TAKE_ROW else phase == TAKE_RING or not owners
        require(fitting, "what is due does not agree with the rows on the board")

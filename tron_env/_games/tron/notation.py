"""A Tron position as text.

    5 3
    #####
    #a1.2
    #####
    seat 0: start 1,1 head 2,1 heading E active
    seat 1: start 4,1 head 4,1 heading N active

Trails are the letters a to d and heads the digits 1 to 4. A seat is `active`, `waiting`, or has a
`return`. In a game of teams its line begins like `seat 2: team 0`, and may have `crashed` before
that status.
"""

import re

import numpy as np

from tron_env._core.notation import filled_lines, require
from tron_env._games.tron.maps import check_size
from tron_env._games.tron.state import DIRECTIONS, FREE, TEAM_MASKS, WALL, Board

_CELLS = {".": FREE, "#": WALL, "a": 0, "b": 1, "c": 2, "d": 3, "1": 0, "2": 1, "3": 2, "4": 3}
_SEAT = re.compile(
    r"seat [0-3]: (?P<team>team [01] )?start (\d\d?),(\d\d?) head (\d\d?),(\d\d?) "
    r"heading (?P<heading>[NESW]) (?P<crashed>crashed )?"
    r"(?:(?P<active>active)|waiting|return (?P<return>-?\d\.\d+))",
    re.ASCII,
)


def to_text(board: Board) -> str:
    grid = np.array(list(".#abcd"))[board.cells - FREE]
    seats = []
    for seat, ((x, y), (x0, y0)) in enumerate(zip(board.heads, board.starts, strict=True)):
        if board.cells[y, x] == seat:
            grid[y, x] = str(seat + 1)
        status = "active" if board.active >> seat & 1 else "waiting"
        if not board.playing >> seat & 1:
            status = f"return {board.returns[seat]:.3f}"
        if board.crashed >> seat & 1:
            status = f"crashed {status}"
        heading = DIRECTIONS[board.headings[seat]]
        team = f"team {seat % 2} " if board.teams else ""
        seats.append(f"seat {seat}: {team}start {x0},{y0} head {x},{y} heading {heading} {status}")
    return "\n".join([f"{grid.shape[1]} {grid.shape[0]}", *map("".join, grid), *seats, ""])


def from_text(rules: str, text: str) -> Board:
    lines = filled_lines(text)
    rows = [line for line in lines[1:] if not line.startswith("seat")]
    seats = [match for line in lines if (match := _SEAT.fullmatch(line))]
    require(2 <= len(seats) <= 4, "it must end in a line for each of 2 to 4 seats")
    require(set("".join(rows)) <= set(_CELLS), f"its rows may hold only {''.join(_CELLS)}")
    require(len(set(map(len, rows))) == 1, "it must have rows, all equally long")
    check_size("position", len(rows[0]), len(rows))
    points = np.array([[int(number) for number in seat.groups()[1:5]] for seat in seats])
    inside = (points.reshape(-1, 2) < (len(rows[0]), len(rows))).all()
    require(inside, "a start or a head lies outside the board")
    steps = len(seats) - 1  # Every return is a multiple of 1 / steps.
    board = Board(
        rules,
        np.array([[_CELLS[character] for character in row] for row in rows]),
        points[:, 2:],
        points[:, :2],
        np.array([DIRECTIONS.index(seat["heading"]) for seat in seats]),
        np.array([round(float(seat["return"] or 0) * steps) / steps for seat in seats]),
        sum((seat["return"] is None) << k for k, seat in enumerate(seats)),
        sum(bool(seat["active"]) << k for k, seat in enumerate(seats)),
        bool(seats[0]["team"]),
        sum(bool(seat["crashed"]) << k for k, seat in enumerate(seats)),
    )
    _check(board)
    for given, expected in zip([*lines, ""], to_text(board).split("\n"), strict=False):
        require(given == expected, f"the line {given!r} does not agree with the rest")
    return board


def _check(board: Board) -> None:
    players = len(board.heads)
    alive = board.alive
    if board.teams:
        _check_teams(board)
    require(board.teams or not board.crashed, "only a member of a team is marked as crashed")
    require(board.cells.max() < players, "a trail belongs to no seat")
    require(alive.bit_count() != 1, "a lone survivor must have its return")
    require(abs(board.returns).max() <= 1, "returns lie between -1 and 1")
    if board.rules == "classic":
        require(board.active == alive, "every playing seat must be active")
    else:
        require(board.active.bit_count() == bool(alive), "exactly one seat must be active")
        require(not board.active & board.crashed, "a seat that has crashed cannot be active")
    for seat, (x, y) in enumerate(board.heads):
        on_trail = board.cells[y, x] == seat
        require(on_trail or not alive >> seat & 1, f"the head of seat {seat} is not on its trail")


def _check_teams(board: Board) -> None:
    require(len(board.heads) == 4, "teams need four seats")
    first_is_left, second_is_left = (bool(mask & ~board.crashed) for mask in TEAM_MASKS)
    playing = 0b1111 if first_is_left and second_is_left else 0
    require(board.playing == playing, "all seats have a return once a team is out, and none before")
    lead = first_is_left - second_is_left
    require(board.returns.tolist() == [lead, -lead] * 2, "the returns do not fit the crashes")

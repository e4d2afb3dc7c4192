"""A Tron position as shapes, one unit to a cell."""

import numpy as np

from tron_env._games.tron.state import TEAMS, WALL, Board
from tron_env._util import drawing
from tron_env._util.drawing import SEAT_COLOURS, Disc, Drawing, Rect, Shape


def draw(board: Board) -> Drawing:
    shapes: list[Shape] = []
    for y, row in enumerate(board.cells == WALL):
        edges = np.flatnonzero(np.diff(row, prepend=False, append=False)).reshape(-1, 2).tolist()
        shapes += [Rect(left, y, right - left, 1, drawing.WALL) for left, right in edges]
    for y, x in np.argwhere(board.cells >= 0).tolist():
        shapes.append(Rect(x + 0.1, y + 0.1, 0.8, 0.8, SEAT_COLOURS[board.cells[y, x]]))
    for seat, (x, y) in enumerate(board.heads.tolist()):
        if board.cells[y, x] == seat:
            colour = drawing.MARK if board.shows_head(seat) else drawing.BACKGROUND
            if board.teams and seat in TEAMS[1]:
                shapes.append(Rect(x + 0.25, y + 0.25, 0.5, 0.5, colour))
            else:
                shapes.append(Disc(x + 0.5, y + 0.5, 0.28, colour))
    height, width = board.cells.shape
    bottom, right = (np.argwhere(board.cells != WALL).max(axis=0, initial=0) + 2).tolist()
    return Drawing(width, height, shapes, (min(right, width), min(bottom, height)))

"""A Tron position as shapes, one unit to a cell."""

import numpy as np

from tron_env._games.tron.state import WALL, Board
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
            alive = board.playing >> seat & 1 or board.returns[seat] == 1
            colour = drawing.MARK if alive else drawing.BACKGROUND
            shapes.append(Disc(x + 0.5, y + 0.5, 0.28, colour))
    height, width = board.cells.shape
    bottom, right = (np.argwhere(board.cells != WALL).max(axis=0, initial=0) + 2).tolist()
    return Drawing(width, height, shapes, (min(right, width), min(bottom, height)))

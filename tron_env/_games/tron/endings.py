"""Why players crash in a step of Tron."""

from collections.abc import Iterator, Mapping

from tron_env._core.game import Ending
from tron_env._games.tron.state import FREE, WALL, Board
from tron_env._util.drawing import Point

_STEPS = ((0, -1), (1, 0), (0, 1), (-1, 0))  # by direction


def cell_ahead(head: Point, direction: int) -> Point:
    (x, y), (dx, dy) = head, _STEPS[direction]
    return x + dx, y + dy


def crashes(board: Board, actions: Mapping[int, int]) -> Iterator[Ending]:
    heads = {seat: tuple(board.heads[seat].tolist()) for seat in actions}
    targets = {seat: cell_ahead(heads[seat], action) for seat, action in actions.items()}
    height, width = board.cells.shape
    for seat, (x, y) in targets.items():
        hit = board.cells[int(y), int(x)] if 0 <= x < width and 0 <= y < height else WALL
        others = [other for other in actions if other != seat]
        meets = hit == FREE and any(targets[other] == (x, y) for other in others)
        swaps = any((targets[other], heads[other]) == (heads[seat], (x, y)) for other in others)
        if meets or swaps:
            cause = "crashed head-on"
        elif hit == WALL:
            cause = "hit a wall"
        elif hit != FREE:
            cause = "hit its own trail" if hit == seat else "hit another player's trail"
        else:
            continue
        yield seat, cause, (min(max(x + 0.5, 0), width), min(max(y + 0.5, 0), height))

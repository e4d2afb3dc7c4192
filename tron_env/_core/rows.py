"""Sharing the rows of a batch among threads."""

from collections.abc import Callable
from typing import Any

from tron_env._core.game import Game, View
from tron_env._jit import Array
from tron_env._util.threads import run_chunks

# The fewest rows that repay the tens of microseconds it takes to wake a thread.
MIN_CHUNK = 16_384  # for rows without observations
_MIN_BOARD_CHUNK = 8192
_MIN_FEATURE_CHUNK = 128  # Features take floods, where a board is only copied.
_BYTES_PER_BOARD = 700  # of Tron's planes, roughly
_ACTIONS_PER_BOARD = 128  # A mask this long costs about as much as a board.


def min_chunk(game: Game, view: View) -> int:
    """The fewest rows with this observation and mask that are worth a thread."""
    if not view.whole_board:
        return _MIN_FEATURE_CHUNK
    size = view.size * view.dtype().itemsize
    boards = 1 + size // _BYTES_PER_BOARD + len(game.action_names) // _ACTIONS_PER_BOARD
    return max(_MIN_FEATURE_CHUNK, _MIN_BOARD_CHUNK // boards)


def run_rows(
    function: Callable[..., object],
    shared: tuple[Any, ...],
    rows: tuple[Array, ...],
    threads: int,
    chunk: int = MIN_CHUNK,
) -> list[tuple[int, Any]]:
    """Call `function(*shared, *rows)`, or on several threads with a slice of all `rows` each.

    Returns the first row and the result of each call, in order.
    """
    if threads == 1:
        return [(0, function(*shared, *rows))]
    results = {}

    def run(start: int, stop: int, _: int) -> None:
        results[start] = function(*shared, *(array[start:stop] for array in rows))

    run_chunks(run, len(rows[0]), threads, chunk)
    return sorted(results.items())

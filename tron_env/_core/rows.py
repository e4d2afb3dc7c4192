"""Sharing the rows of a batch among threads."""

from collections.abc import Callable
from typing import Any

from tron_env._core.game import View
from tron_env._jit import Array
from tron_env._util.threads import run_chunks

# The fewest rows that repay the tens of microseconds it takes to wake a thread.
MIN_CHUNK = 4096  # for rows without observations
_MIN_BOARD_CHUNK = 512
_MIN_FEATURE_CHUNK = 128  # Features take floods, where a board is only copied.


def min_chunk(view: View) -> int:
    """The fewest rows with this observation that are worth a thread."""
    return _MIN_BOARD_CHUNK if view.whole_board else _MIN_FEATURE_CHUNK


def run_rows(
    function: Callable[..., object],
    shared: tuple[Any, ...],
    rows: tuple[Array, ...],
    threads: int,
    chunk: int = MIN_CHUNK,
) -> None:
    """Call `function(*shared, *rows)`, or on several threads with a slice of all `rows` each."""
    if threads == 1:
        function(*shared, *rows)
        return

    def run(start: int, stop: int, _: int) -> None:
        function(*shared, *(array[start:stop] for array in rows))

    run_chunks(run, len(rows[0]), threads, chunk)

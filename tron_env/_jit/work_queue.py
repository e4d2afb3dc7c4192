"""A lock-free queue of index ranges, from which the threads that run one kernel take their work.

Each worker has a share of its own, so that the same rows stay in the same core's cache from call to
call. When that is used up, it steals from the others.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from tron_env._jit.decorators import Array, inline
from tron_env._jit.intrinsics import checked_data

_BLOCK = 32  # indices claimed at once
_NEXT, _STOP = range(2)
_PADDING = (0,) * 14  # so that no two shares are in one cache line


def new_queue(count: int, workers: int) -> Array:
    """A queue that holds `range(count)`."""
    shares = [(k * count // workers, (k + 1) * count // workers, *_PADDING) for k in range(workers)]
    return np.array(shares, np.int64)


@intrinsic
def _fetch_add(typer: Any, array: Any, index: Any, amount: Any) -> Any:
    """Add to `array[index]` atomically, and return what it was."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = checked_data(context, builder, array, args[0], args[1], ir.IntType(64)(1))
        return builder.atomic_rmw("add", address, args[2], "monotonic")

    return types.int64(array, types.int64, types.int64), emit


@inline
def claim(queue: Array, worker: int) -> tuple[int, int]:
    """A (start, stop) that no other call gets. It is empty once the queue is."""
    for k in range(len(queue)):
        share = queue[(worker + k) % len(queue)]
        if share[_NEXT] < share[_STOP]:
            start = _fetch_add(share, _NEXT, _BLOCK)
            if start < share[_STOP]:
                return start, min(start + _BLOCK, share[_STOP])
    return 0, 0

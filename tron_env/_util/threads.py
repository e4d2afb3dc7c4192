"""Running `nogil` kernels on a shared thread pool."""

import functools
import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

from tron_env._util.validate import check_int

MAX_THREADS = 256


def check_threads(threads: object) -> int:
    return check_int("threads", threads, 1, MAX_THREADS)


@functools.cache
def _pool() -> ThreadPoolExecutor:
    """It starts threads only as they are needed."""
    return ThreadPoolExecutor(MAX_THREADS, "tron-env")


if hasattr(os, "register_at_fork"):  # A child has none of its parent's threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)


def run_chunks(
    function: Callable[[int, int, int], object],
    count: int,
    threads: int,
    min_chunk: int,
    chunks_per_thread: int = 4,
) -> None:
    """Call `function(start, stop, worker)` for chunks that together cover `range(count)`.

    `worker` is below `threads`, and no two calls that overlap in time share one. The calling thread
    is worker 0. After an error or Ctrl-C no further chunk begins, and this returns or raises only
    once all calls have ended. More `chunks_per_thread` even out more uneven work.
    """
    num_chunks = min(count // min_chunk, threads * chunks_per_thread)
    if threads == 1 or num_chunks < 2:
        function(0, count, 0)
        return
    waiting = deque(range(num_chunks))

    def work(worker: int) -> None:
        try:
            while True:
                try:
                    chunk = waiting.popleft()
                except IndexError:
                    return
                function(chunk * count // num_chunks, (chunk + 1) * count // num_chunks, worker)
        finally:
            waiting.clear()

    futures = [_pool().submit(work, worker) for worker in range(1, min(threads, num_chunks))]
    try:
        work(0)
    finally:
        running = [future for future in futures if not future.cancel()]
        wait(running)
    for future in running:
        future.result()

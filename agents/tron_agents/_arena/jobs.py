"""Running independent jobs on several cores."""

import multiprocessing
import os
import pickle
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.connection import wait
from typing import TypeVar

from tron_agents._process import kill_descendants
from tron_env import InputError

J = TypeVar("J")
R = TypeVar("R")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_jobs(
    function: Callable[[J], R], jobs: Sequence[J], workers: int
) -> Iterator[tuple[int, R]]:
    """Yield (index, result) for each job as it ends."""
    if min(workers, len(jobs)) <= 1:
        yield from enumerate(map(function, jobs))
        return
    try:
        for job in jobs:
            pickle.dumps(job)
    except Exception as error:
        raise InputError(
            f"an agent cannot be sent to other processes ({error}); use workers=1, or a py: spec"
        ) from None
    # Not fork: a child would inherit torch's threads in the middle of their work.
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(min(workers, len(jobs)), context, _become_worker) as pool:
        futures = {pool.submit(function, job): index for index, job in enumerate(jobs)}
        try:
            for future in as_completed(futures):
                yield futures.pop(future), future.result()
        except BrokenProcessPool:
            raise InputError(
                "a worker process died: an agent crashed it, or is defined where workers cannot "
                "import it; use workers=1, or a py: spec"
            ) from None
        finally:
            if futures:
                for process in pool._processes.values():
                    process.terminate()


def _become_worker() -> None:
    """Use one core, leave Ctrl-C to the parent, and end when the parent does."""
    os.environ["OMP_NUM_THREADS"] = "1"
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, _end)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    wait([parent.sentinel])
    _end()


def _end(*_: object) -> None:
    kill_descendants(os.getpid())
    os._exit(1)

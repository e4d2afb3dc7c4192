"""One map over jobs, for this process, for several cores and for a Ray cluster."""

import math
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.connection import wait
from typing import Any, TypeVar

from tron_agents._external.process import kill_descendants
from tron_agents._parallel import payload
from tron_agents._parallel.ray import map_on_ray
from tron_env import InputError
from tron_env._internal import check_int, check_memory

S = TypeVar("S")
J = TypeVar("J")
R = TypeVar("R")
MAX_WORKERS = 1024
_WORKER_BYTES = 250 << 20
_DEATHS_IN_A_ROW = 3
_parcel = b""  # in a worker


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def check_workers(workers: object) -> int:
    count = check_int("workers", workers, 1, MAX_WORKERS)
    check_memory(f"workers={count}", count * _WORKER_BYTES, "use fewer", limit=math.inf)
    return count


def map_jobs(
    function: Callable[[S, J], R],
    shared: S,
    jobs: Sequence[J],
    workers: int,
    ray: str | None = None,
) -> Generator[tuple[int, R], None, None]:
    """Yield the index and `function(shared, job)` of each job as it ends.

    `shared` is sent to each worker once, with the source of the user's files. A job whose worker
    dies is run again. Closing the generator ends the jobs that are left.
    """
    if ray is not None and jobs:
        yield from map_on_ray(payload.pack(function, shared), jobs, ray, workers)
    elif min(workers, len(jobs)) > 1:
        yield from _map_on_cores(payload.pack(function, shared), jobs, workers)
    else:
        yield from enumerate(function(shared, job) for job in jobs)


def _map_on_cores(
    packed: bytes, jobs: Sequence[Any], workers: int
) -> Generator[tuple[int, Any], None, None]:
    # Not fork: a child would inherit torch's threads in the middle of their work.
    context, left, deaths = multiprocessing.get_context("spawn"), dict(enumerate(jobs)), 0
    while left:
        if deaths == _DEATHS_IN_A_ROW:
            raise InputError(payload.KEEPS_DYING)
        size, deaths = min(workers, len(left)), deaths + 1
        with ProcessPoolExecutor(size, context, _become_worker, (packed,)) as pool:
            try:
                futures = {pool.submit(_run, job): index for index, job in left.items()}
                for future in as_completed(futures):
                    result, index, deaths = future.result(), futures.pop(future), 0
                    del left[index]
                    yield index, result
            except BrokenProcessPool:
                continue
            finally:
                for process in list(pool._processes.values()) if left else ():
                    process.terminate()


def _run(job: Any) -> Any:
    return payload.run(_parcel, job)


def _become_worker(packed: bytes) -> None:
    """Use one core, leave Ctrl-C to the parent, and end when the parent does."""
    global _parcel
    _parcel, os.environ["OMP_NUM_THREADS"] = packed, "1"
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

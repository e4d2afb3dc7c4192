"""One map over jobs: in this process, in loky's worker processes or on a Ray cluster."""

import math
import multiprocessing
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import as_completed
from multiprocessing.connection import Connection
from typing import Any, TypeVar

import loky

from tron_agents._parallel import payload
from tron_agents._parallel.processes import follow_parent
from tron_agents._parallel.ray import map_on_ray
from tron_env import InputError
from tron_env._util.memory import check_memory, machine_bytes
from tron_env._util.validate import check_int

S = TypeVar("S")
J = TypeVar("J")
R = TypeVar("R")
MAX_WORKERS = 1024
_WORKER_BYTES = 250 << 20
_MAX_DEATHS_IN_A_ROW = 3
_FEEDER_SECONDS = 1.0  # One may be stuck on a full pipe to workers that were killed.
_WORKER_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18",  # loky would take a search's tables for a leak.
}
_payload = b""  # set in each worker


def cores() -> int:
    """The cores that the CPU affinity and the cgroup quota allow, within the limits on workers."""
    return max(1, min(int(loky.cpu_count()), MAX_WORKERS, machine_bytes() // _WORKER_BYTES))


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
    dies is run again. Closing the generator cancels the remaining jobs.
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
    remaining = dict(enumerate(jobs))
    deaths = 0
    reader, writer = multiprocessing.Pipe(duplex=False)  # Workers see its end if this process dies.
    with reader, writer:
        while remaining:
            other_feeders = _feeder_threads()
            pool = loky.ProcessPoolExecutor(
                min(workers, len(remaining)),
                initializer=_init_worker,
                initargs=(packed, reader),
                env=_WORKER_ENVIRONMENT,
            )
            try:
                futures = {pool.submit(_run, job): index for index, job in remaining.items()}
                for future in as_completed(futures):
                    result = future.result()
                    index = futures.pop(future)
                    del remaining[index]
                    deaths = 0
                    yield index, result
            except loky.BrokenProcessPool:
                deaths += 1
                if deaths == _MAX_DEATHS_IN_A_ROW:
                    raise InputError(payload.KEEPS_DYING) from None
            finally:
                pool.shutdown(kill_workers=bool(remaining))
                for feeder in _feeder_threads() - other_feeders:
                    feeder.join(_FEEDER_SECONDS)


def _feeder_threads() -> set[threading.Thread]:
    """loky leaves these running. If Python exits while one frees its semaphore, loky warns."""
    return {t for t in threading.enumerate() if t.name == "QueueFeederThread" and t.is_alive()}


def _run(job: Any) -> Any:
    return payload.run(_payload, job)


def _init_worker(packed: bytes, parent: Connection) -> None:
    global _payload
    _payload = packed
    follow_parent(parent)

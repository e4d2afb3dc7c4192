"""One map over jobs: in this process, in loky's worker processes or on a Ray cluster."""

import contextlib
import math
import multiprocessing
import threading
from collections import Counter, deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from multiprocessing.connection import Connection
from typing import Any, NoReturn, TypeVar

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
_WORKER_FILES = 10  # the pipes of its pool
_MAX_DEATHS = 3  # of the workers on one job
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


def _refuse() -> NoReturn:
    raise InputError("workers keep dying, so an agent may be crashing them; try it with one worker")


def map_jobs(
    function: Callable[[S, J], R],
    shared: S,
    jobs: Sequence[J],
    workers: int,
    ray: str | None = None,
    if_fatal: Callable[[], R] = _refuse,
) -> Generator[tuple[int, R], None, None]:
    """Yield the index and `function(shared, job)` of each job as it ends.

    `shared` is sent to each worker once, with the source of the user's files. A job whose worker
    dies is run again, and if that keeps happening its result is `if_fatal()`. Closing the
    generator cancels the remaining jobs.
    """
    if ray is not None and jobs:
        results = map_on_ray(payload.pack(function, shared), jobs, ray, workers)
    elif (workers := min(workers, len(jobs))) > 1:
        results = _map_on_cores(payload.pack(function, shared), jobs, workers)
    else:
        results = ((index, function(shared, job)) for index, job in enumerate(jobs))
    with contextlib.closing(results):
        for index, result in results:
            yield index, if_fatal() if result is payload.FATAL else result


def _map_on_cores(
    packed: bytes, jobs: Sequence[Any], workers: int
) -> Generator[tuple[int, Any], None, None]:
    """Each worker is a pool of its own, so that its death interrupts no other job."""
    _allow_open_files(256 + _WORKER_FILES * workers)
    waiting = deque(range(len(jobs)))
    running: dict[Future[Any], tuple[int, int]] = {}  # the worker and the job
    deaths = Counter[int]()
    other_feeders = _feeder_threads()
    reader, writer = multiprocessing.Pipe(duplex=False)  # Workers see its end if this process dies.
    setup = {"initializer": _init_worker, "initargs": (packed, reader), "env": _WORKER_ENVIRONMENT}
    pools = [loky.ProcessPoolExecutor(1, **setup) for _ in range(workers)]

    def start(worker: int, index: int) -> None:
        try:
            running[pools[worker].submit(_run, jobs[index])] = worker, index
        except loky.BrokenProcessPool:
            pools[worker].shutdown()
            pools[worker] = loky.ProcessPoolExecutor(1, **setup)
            start(worker, index)

    with reader, writer:
        try:
            for worker in range(workers):
                start(worker, waiting.popleft())
            while running:
                future = next(as_completed(running))
                worker, index = running.pop(future)
                try:
                    result = future.result()
                except loky.BrokenProcessPool:
                    deaths[index] += 1
                    if deaths[index] < _MAX_DEATHS:
                        start(worker, index)
                        continue
                    result = payload.FATAL
                if waiting:
                    start(worker, waiting.popleft())
                yield index, result
        finally:
            with ThreadPoolExecutor(workers) as threads:  # Each takes a while to exit.
                threads.map(
                    lambda pool: pool.shutdown(kill_workers=bool(running or waiting)), pools
                )
            for feeder in _feeder_threads() - other_feeders:
                feeder.join(_FEEDER_SECONDS)


def _allow_open_files(count: int) -> None:
    with contextlib.suppress(ImportError, ValueError):  # Windows has no such limit.
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(count, hard)), hard))


def _feeder_threads() -> set[threading.Thread]:
    """loky leaves these running. If Python exits while one frees its semaphore, loky warns."""
    return {t for t in threading.enumerate() if t.name == "QueueFeederThread" and t.is_alive()}


def _run(job: Any) -> Any:
    return payload.run(_payload, job)


def _init_worker(packed: bytes, parent: Connection) -> None:
    global _payload
    _payload = packed
    follow_parent(parent)

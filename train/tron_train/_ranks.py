"""The processes of a data-parallel run, on torch.distributed: started here, or by torchrun."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar

import psutil
import torch
import torch.distributed as dist
from torch import Tensor, nn

from tron_agents._parallel.pool import cores
from tron_agents._parallel.variables import environment
from tron_env import InputError
from tron_train._shared_sum import IS_SUPPORTED, SharedSum

T = TypeVar("T")
_TIMEOUT = timedelta(days=7)  # Ranks wait through evaluations. A dead one closes its sockets.
_LOOPBACK = "lo0" if sys.platform == "darwin" else "lo"
_LOCAL_ONLY = {"GLOO_SOCKET_IFNAME": _LOOPBACK, "NCCL_SOCKET_IFNAME": _LOOPBACK}


class RankLostError(InputError):
    pass


@dataclass
class _LocalGroup:
    """Like torch.distributed's own group, there is one for the process."""

    store: str | None = None  # None unless all ranks are on this machine
    sums: dict[int, SharedSum] = field(default_factory=dict)  # by their length


_local = _LocalGroup()


@dataclass(frozen=True)
class Ranks:
    """Collective operations, which every rank must call in the same order. One rank needs none."""

    rank: int = 0
    size: int = 1

    def share(self, total: int) -> int:
        return len(range(self.rank, total, self.size))

    def broadcast(self, value: Any) -> Any:
        """Rank 0's value."""
        values = [value]
        if self.size > 1:
            with _connection_errors():
                dist.broadcast_object_list(values, device=torch.device("cpu"))
        return values[0]

    def gather(self, value: T) -> list[T]:
        """The values of all ranks."""
        values = [value] * self.size
        if self.size > 1:
            with _connection_errors():
                dist.all_gather_object(values, value)
        return values

    def average_and_clip(self, parameters: Sequence[nn.Parameter], max_norm: float) -> None:
        """Replace the gradients by their mean over the ranks, with a norm of at most `max_norm`."""
        if self.size == 1:
            nn.utils.clip_grad_norm_(parameters, max_norm)
            return
        gradients = list(map(_gradient, parameters))
        total = torch.cat([gradient.flatten() for gradient in gradients])
        with _connection_errors():
            self._all_reduce(total)
        total /= (total.norm() / max_norm).clamp(min=self.size)  # faster than clip_grad_norm_
        parts = total.split([gradient.numel() for gradient in gradients])
        for gradient, part in zip(gradients, parts, strict=True):
            gradient.copy_(part.view_as(gradient))

    def _all_reduce(self, values: Tensor) -> None:
        if not (_local.store and IS_SUPPORTED and values.is_cpu and values.dtype == torch.float32):
            dist.all_reduce(values)
            return
        length = len(values)
        if length not in _local.sums:
            path = Path(f"{_local.store}.sum-{length}")
            _local.sums[length] = SharedSum(path, self.rank, self.gather(os.getpid()), length)
        _local.sums[length](values)


def launched() -> Ranks | None:
    """This process's place, if torchrun or the like started it as one of several."""
    if os.environ.keys() >= {"RANK", "WORLD_SIZE", "MASTER_ADDR"}:
        ranks = Ranks(int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"]))
        return ranks if ranks.size > 1 else None
    return None


@contextlib.contextmanager
def joined(ranks: Ranks, device: str, store: str | None = None) -> Iterator[None]:
    """Form the process group: through a file `store` on this machine, or as torchrun says."""
    local = ranks
    if store is None:
        if dist.is_initialized():  # by the user's script
            yield
            return
        local = Ranks(int(os.getenv("LOCAL_RANK", "0")), int(os.getenv("LOCAL_WORLD_SIZE", "1")))
    backend = "gloo"
    if device in ("auto", "cuda") and torch.cuda.is_available():
        torch.cuda.set_device(local.rank % torch.cuda.device_count())
        if local.size <= torch.cuda.device_count():  # NCCL takes one rank for each GPU.
            backend = "cpu:gloo,cuda:nccl"
    file = dist.FileStore(store, ranks.size) if store else None  # type: ignore[attr-defined]
    excepthook = sys.excepthook
    with environment(_LOCAL_ONLY if store else {}):
        with _connection_errors():
            dist.init_process_group(backend, None, _TIMEOUT, ranks.size, ranks.rank, file)
        sys.excepthook = excepthook
        _local.store = store
        try:
            yield
        finally:
            _local.store = None
            _local.sums.clear()
            dist.destroy_process_group()


@contextlib.contextmanager
def spawned(size: int, device: str, module: str) -> Iterator[None]:
    """Be rank 0 of a group whose other ranks run `python -m module RANK SIZE DEVICE STORE`.

    Each makes the file `ready-RANK` beside the store before it joins, and exits if stdin ends.
    """
    if dist.is_initialized():
        raise InputError("this process is in a torch.distributed group already; use workers = 1")
    threads = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], str(threads_each(size)))
    env = {**os.environ, **threads, "PYTHONPATH": os.pathsep.join(sys.path)}
    with tempfile.TemporaryDirectory(prefix="tron-env-") as folder, contextlib.ExitStack() as stack:
        store = f"{folder}/store"
        workers = []
        for rank in range(1, size):
            command = [sys.executable, "-m", module, str(rank), str(size), device, store]
            # In a session of their own, they leave Ctrl-C to this process.
            worker = subprocess.Popen(
                command, env=env, stdin=subprocess.PIPE, start_new_session=True
            )
            workers.append(stack.enter_context(worker))
            stack.callback(worker.kill)
        while len(list(Path(folder).glob("ready-*"))) < size - 1:
            if any(worker.poll() is not None for worker in workers):
                raise RankLostError("a worker ended as it started; try workers = 1")
            time.sleep(0.02)
        with joined(Ranks(0, size), device, store):
            yield


def threads_each(size: int) -> int:
    return max(1, cores() // size)


def _gradient(parameter: nn.Parameter) -> Tensor:
    if parameter.grad is None:
        parameter.grad = torch.zeros_like(parameter)
    return parameter.grad


@contextlib.contextmanager
def _connection_errors() -> Iterator[None]:
    try:
        yield
    except (RuntimeError, psutil.NoSuchProcess) as error:
        raise RankLostError(
            "a worker of this run died or cannot be reached; the last checkpoint is intact, so "
            "resume from it"
        ) from error

"""The processes of a data-parallel run, on torch.distributed: started here, or by torchrun."""

import contextlib
import os
import socket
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
# Ranks wait in gloo through rank 0's evaluations, and there a dead one closes its sockets. NCCL
# notices only its timeout, so it is used just for gradients, which all ranks compute in step.
_GLOO_TIMEOUT = timedelta(days=7)
_NCCL_TIMEOUT = timedelta(minutes=5)


class RankLostError(InputError):
    pass


@dataclass
class _Groups:
    """Like torch.distributed's own group, there is one for the process."""

    gloo: Any = None
    nccl: Any = None  # if each rank has a GPU of its own
    store: str | None = None  # None unless all ranks are on this machine
    sums: dict[int, SharedSum] = field(default_factory=dict)  # by their length


_groups = _Groups()


@dataclass(frozen=True)
class Ranks:
    """Collective operations, which every rank must call in the same order. One rank needs none."""

    rank: int = 0
    size: int = 1

    @property
    def local_rank(self) -> int:
        return self.rank if _groups.store else int(os.getenv("LOCAL_RANK", "0"))

    def share(self, total: int) -> int:
        return len(range(self.rank, total, self.size))

    def broadcast(self, value: Any) -> Any:
        """Rank 0's value."""
        values = [value]
        if self.size > 1:
            with _connection_errors():
                dist.broadcast_object_list(values, 0, _groups.gloo, torch.device("cpu"))
        return values[0]

    def lead(self, message: object) -> None:
        """On rank 0, send what the others are waiting for in `broadcast`."""
        if self.rank == 0:
            self.broadcast(message)

    def gather(self, value: T) -> list[T]:
        """The values of all ranks."""
        values = [value] * self.size
        if self.size > 1:
            with _connection_errors():
                dist.all_gather_object(values, value, _groups.gloo)
        return values

    def connect(self, device: torch.device) -> None:
        """Use NCCL if every rank has a GPU of its own."""
        gpu = (socket.gethostname(), device.index) if device.type == "cuda" else None
        gpus = self.gather(gpu)
        if all(gpus) and len(set(gpus)) == self.size and dist.is_nccl_available():
            with _connection_errors():
                _groups.nccl = _groups.nccl or dist.new_group(None, _NCCL_TIMEOUT, "nccl")

    def average_and_clip(self, parameters: Sequence[nn.Parameter], max_norm: float) -> None:
        """Replace the gradients by their mean over the ranks, with a norm of at most `max_norm`."""
        if self.size == 1:
            nn.utils.clip_grad_norm_(parameters, max_norm)
            return
        gradients = list(map(_gradient, parameters))
        with _connection_errors():
            total = self._sum(torch.cat([gradient.flatten() for gradient in gradients]))
        total /= (total.norm() / max_norm).clamp(min=self.size)  # faster than clip_grad_norm_
        parts = total.split([gradient.numel() for gradient in gradients])
        for gradient, part in zip(gradients, parts, strict=True):
            gradient.copy_(part.view_as(gradient))

    def _sum(self, values: Tensor) -> Tensor:
        if _groups.nccl and values.is_cuda:
            dist.all_reduce(values, group=_groups.nccl)
            return values
        values = values.cpu()  # gloo takes no MPS tensor.
        if _groups.store and IS_SUPPORTED and values.dtype == torch.float32:
            if (length := len(values)) not in _groups.sums:
                path = Path(f"{_groups.store}.sum-{length}")
                _groups.sums[length] = SharedSum(path, self.rank, self.gather(os.getpid()), length)
            _groups.sums[length](values)
        else:
            dist.all_reduce(values, group=_groups.gloo)
        return values


def launched() -> Ranks | None:
    """This process's place, if torchrun or the like started it as one of several."""
    if os.environ.keys() >= {"RANK", "WORLD_SIZE", "MASTER_ADDR"}:
        ranks = Ranks(int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"]))
        return ranks if ranks.size > 1 else None
    return None


@contextlib.contextmanager
def joined(ranks: Ranks, store: str | None = None) -> Iterator[None]:
    """Form the process group: through a file `store` on this machine, or as torchrun says."""
    is_users = dist.is_initialized()  # Theirs may be NCCL's, which takes no objects from the CPU.
    excepthook = sys.excepthook
    with environment(_loopback_only() if store else {}):
        with _connection_errors():
            if is_users:
                _groups.gloo = dist.new_group(None, _GLOO_TIMEOUT, "gloo")
            else:
                file = dist.FileStore(store, ranks.size) if store else None  # type: ignore[attr-defined]
                dist.init_process_group("gloo", None, _GLOO_TIMEOUT, ranks.size, ranks.rank, file)
        sys.excepthook = excepthook
        _groups.store = store
        try:
            yield
        finally:
            vars(_groups).update(vars(_Groups()))
            if not is_users:
                dist.destroy_process_group()


@contextlib.contextmanager
def spawned(size: int, module: str) -> Iterator[None]:
    """Be rank 0 of a group whose other ranks run `python -m module RANK SIZE STORE`.

    Each makes the file `ready-RANK` beside the store before it joins, and exits if stdin ends.
    """
    if dist.is_initialized():
        raise InputError("this process is in a torch.distributed group already; use workers = 1")
    threads = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], str(threads_each(size)))
    env = {**os.environ, **threads, "PYTHONPATH": os.pathsep.join(sys.path)}
    temporary = tempfile.TemporaryDirectory(prefix="tron-env-", ignore_cleanup_errors=True)
    with temporary as folder, contextlib.ExitStack() as stack:
        store = str(Path(folder, "store"))
        workers = []
        for rank in range(1, size):
            command = [sys.executable, "-m", module, str(rank), str(size), store]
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
        with joined(Ranks(0, size), store):
            yield


def threads_each(size: int) -> int:
    return max(1, cores() // size)


def _loopback_only() -> dict[str, str]:
    """The variables that keep the ranks on the loopback interface, whatever its name is here."""
    for name, addresses in psutil.net_if_addrs().items():
        if any(one.address == "127.0.0.1" for one in addresses):
            return {"GLOO_SOCKET_IFNAME": name, "NCCL_SOCKET_IFNAME": name}
    raise InputError("this machine has no loopback interface for the ranks; use workers = 1")


def _gradient(parameter: nn.Parameter) -> Tensor:
    if parameter.grad is None:
        parameter.grad = torch.zeros_like(parameter)
    return parameter.grad


@contextlib.contextmanager
def _connection_errors() -> Iterator[None]:
    try:
        yield
    except (RuntimeError, psutil.NoSuchProcess) as error:
        cause = " ".join(str(error).split())[:300]
        raise RankLostError(
            f"an exchange between the workers failed ({cause}); the last checkpoint is intact, so "
            "resume from it"
        ) from error

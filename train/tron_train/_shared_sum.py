"""An all-reduce through shared memory, for CPU ranks on one machine.

gloo hands each call to other threads, which then compete with the ranks for the cores. For a small
network that takes a quarter of an update.
"""

import os
import platform
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import psutil
import torch
from torch import Tensor

# A rank writes its values and then its counter. Only x86 keeps that order without a fence.
IS_SUPPORTED = platform.machine() == "x86_64"
_CACHE_LINE = 64
_SPIN_SECONDS = 0.05
_SLEEP_SECONDS = 0.001


class SharedSum:
    """Every rank makes one with the same `path`, `pids` and `length`, and calls it in step."""

    def __init__(self, path: Path, rank: int, pids: Sequence[int], length: int) -> None:
        self._rank = rank
        self._processes = list(map(psutil.Process, pids))
        self._calls = 0
        header = _CACHE_LINE * len(pids)
        size = header + 2 * len(pids) * length * np.float32().itemsize
        with path.open("ab") as file:
            file.truncate(size)
        memory = np.asarray(np.memmap(path, np.uint8, "r+"))
        self._counters = memory[:header].view(np.int64).reshape(len(pids), -1)[:, 0]
        # There are two sets of slots, as a fast rank may write while a slow one still reads.
        self._slots = torch.from_numpy(memory[header:].view(np.float32).reshape(2, len(pids), -1))

    def __call__(self, values: Tensor) -> None:
        """Replace float32 `values` by their sum over the ranks."""
        self._calls += 1
        slots = self._slots[self._calls % 2]
        slots[self._rank] = values
        self._counters[self._rank] = self._calls
        for rank in range(len(slots)):
            self._wait_for(rank)
        torch.sum(slots, dim=0, out=values)

    def _wait_for(self, rank: int) -> None:
        patience = time.monotonic() + _SPIN_SECONDS
        while self._counters[rank] < self._calls:
            if time.monotonic() < patience:
                os.sched_yield()
            elif self._processes[rank].status() == psutil.STATUS_ZOMBIE:
                raise psutil.NoSuchProcess(self._processes[rank].pid)
            else:
                time.sleep(_SLEEP_SECONDS)

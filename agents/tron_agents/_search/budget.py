"""How long a search may go on: by the clock, by nodes or by depth."""

import copy
import math
from collections.abc import Callable
from typing import Self

import numpy as np

from tron_agents._core.agent import Agent
from tron_agents._core.compiled import Analysing
from tron_env._internal import (
    Array,
    Record,
    check_float,
    check_int,
    check_memory,
    inline,
    now,
    record,
)

MAX_MS = 3_600_000
MAX_NODES = 10**12
MAX_DEPTH = 100
ANY_DEPTH = MAX_DEPTH + 1
TABLE_MB, MAX_TABLE_MB = 16, 4096
_CACHE_LINE = 64
# A timed search stops early enough for its answer to arrive in time.
_RESERVE_SHARE, _RESERVE_SECONDS = 0.05, 2e-4

BUDGET = record(
    seconds=np.float64,
    max_nodes=np.int64,
    max_depth=np.int64,
    deadline=np.float64,
    nodes=np.int64,
    next_look=np.int64,  # the count of nodes at which to look at the clock again
    stride=np.int64,
    spent=np.bool_,
)


@inline
def open_budget(budget: Record, stride: int) -> None:
    """Begin a search that looks at the clock, and for Ctrl-C, every `stride` nodes."""
    budget.deadline = now() + budget.seconds
    budget.nodes, budget.stride, budget.spent = 0, stride, False
    budget.next_look = min(stride, budget.max_nodes)


@inline
def spend(budget: Record, nodes: int = 1) -> bool:
    """Count nodes that are about to be searched. True once the budget does not cover them."""
    if budget.nodes >= budget.next_look and not budget.spent:
        budget.spent = budget.nodes >= budget.max_nodes or now() >= budget.deadline
        budget.next_look = min(budget.nodes + budget.stride, budget.max_nodes)
    if not budget.spent:
        budget.nodes += nodes
    return budget.spent  # type: ignore[no-any-return]


def budget_record(ms: float | None, nodes: int | None, depth: int | None) -> Array:
    """[1] A search ends at the first of these limits that it meets."""
    budget = np.zeros(1, BUDGET)
    seconds = math.inf if ms is None else check_float("ms", ms, 0.01, MAX_MS) / 1000
    budget["seconds"] = max(seconds * (1 - _RESERVE_SHARE) - _RESERVE_SECONDS, seconds / 2)
    budget["max_nodes"] = MAX_NODES if nodes is None else check_int("nodes", nodes, 1, MAX_NODES)
    budget["max_depth"] = ANY_DEPTH if depth is None else check_int("depth", depth, 1, MAX_DEPTH)
    return budget


class Searching(Analysing):
    """An agent with a budget and tables of a fixed size."""

    nodes_in_10_ms = 20_000

    def __init__(
        self,
        *,
        ms: float | None = None,
        nodes: int | None = None,
        depth: int | None = None,
        table_mb: int = TABLE_MB,
        seed: int | None = None,
    ) -> None:
        super().__init__(seed)
        if ms is None and nodes is None and depth is None:
            nodes = self.nodes_in_10_ms
        self.budget = budget = budget_record(ms, nodes, depth)
        self._table_bytes = table_bytes(table_mb)
        likely = min(float(budget["max_nodes"][0]), 10 * 4.0 ** budget["max_depth"][0])
        self.seconds_per_move = min(budget["seconds"][0], 0.01 * likely / self.nodes_in_10_ms)

    def with_time(self, seconds: Callable[[float], float]) -> Self:
        twin = copy.copy(self)
        twin.budget = self.budget.copy()
        twin.budget["seconds"] = seconds(float(self.budget["seconds"][0]))
        return twin


def with_time(agent: Agent, seconds: Callable[[float], float]) -> Agent:
    """The agent with its time for a move changed by `seconds`, if it has a clock."""
    return agent.with_time(seconds) if isinstance(agent, Searching) else agent


def table_bytes(table_mb: object) -> int:
    size = check_int("table_mb", table_mb, 1, MAX_TABLE_MB) << 20
    check_memory(f"table_mb={table_mb}", size, "use a smaller one")
    return size


def table(dtype: np.dtype[np.void], size: int) -> Array:
    """The longest zeroed array within `size` bytes whose length is a power of two.

    It begins on a line of the processor's cache, so that a slot does not straddle two.
    """
    size = dtype.itemsize << (size // dtype.itemsize).bit_length() - 1
    memory = np.zeros(size + _CACHE_LINE, np.uint8)
    return memory[-memory.ctypes.data % _CACHE_LINE :][:size].view(dtype)

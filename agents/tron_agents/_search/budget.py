"""How long a search may go on: by the clock, by nodes or by depth."""

import copy
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tron_agents._core.agent import Agent
from tron_env._jit import Array, Record, check_signals, inline, now, record
from tron_env._util.memory import check_memory
from tron_env._util.validate import check_float, check_int

MAX_MS = 3_600_000
MAX_NODES = 10**12
MAX_DEPTH = 100
NO_DEPTH_LIMIT = MAX_DEPTH + 1
MAX_PLIES = 2 * MAX_DEPTH  # with extensions
NODES_IN_10_MS = 20_000  # of alpha-beta in Tron
TABLE_MB = 16
MAX_TABLE_MB = 4096
_CACHE_LINE = 64
_SIGNAL_SECONDS = 0.05  # Checking for Ctrl-C takes the GIL, so threads must do it rarely.
# Move overhead: a timed search stops this much early, so that its answer arrives in time.
_OVERHEAD_SHARE = 0.05
_OVERHEAD_SECONDS = 2e-4

BUDGET = record(
    seconds=np.float64,
    max_nodes=np.int64,
    max_depth=np.int64,
    deadline=np.float64,
    nodes=np.int64,
    next_check=np.int64,  # the node count at which to check the limits again
    check_interval=np.int64,
    next_signal_check=np.float64,  # a time; it carries over from search to search
    spent=np.bool_,
)


@inline
def _read_clock(budget: Record) -> float:
    """Now and then it also lets Ctrl-C through."""
    time: float = now()
    if time >= budget.next_signal_check:
        budget.next_signal_check = time + _SIGNAL_SECONDS
        check_signals()
    return time


@inline
def open_budget(budget: Record, check_interval: int) -> None:
    """Begin a search that checks the clock every `check_interval` nodes."""
    budget.deadline = _read_clock(budget) + budget.seconds
    budget.nodes = 0
    budget.spent = False
    budget.check_interval = check_interval
    budget.next_check = min(check_interval, budget.max_nodes)


@inline
def start_iteration(budget: Record, depth: int) -> None:
    """For iterative deepening. Depth 1 ignores the limits, so that there is always a move."""
    budget.next_check = MAX_NODES if depth == 1 else 0


@inline
def spend(budget: Record, nodes: int = 1) -> bool:
    """Count nodes that are about to be searched. True once the budget does not cover them."""
    if budget.nodes >= budget.next_check and not budget.spent:
        budget.spent = budget.nodes >= budget.max_nodes or _read_clock(budget) >= budget.deadline
        budget.next_check = min(budget.nodes + budget.check_interval, budget.max_nodes)
    if not budget.spent:
        budget.nodes += nodes
    return budget.spent  # type: ignore[no-any-return]


def budget_record(ms: float | None, nodes: int | None, depth: int | None) -> Array:
    """[1] A search ends at the first of these limits that it meets."""
    budget = np.zeros(1, BUDGET)
    seconds = math.inf if ms is None else check_float("ms", ms, 0.01, MAX_MS) / 1000
    budget["seconds"] = max(seconds * (1 - _OVERHEAD_SHARE) - _OVERHEAD_SECONDS, seconds / 2)
    budget["max_nodes"] = MAX_NODES if nodes is None else check_int("nodes", nodes, 1, MAX_NODES)
    budget["max_depth"] = (
        NO_DEPTH_LIMIT if depth is None else check_int("depth", depth, 1, MAX_DEPTH)
    )
    return budget


class Budget:
    """An agent's limits for one move, and the memory of its tables.

    With no limit it has `nodes_in_10_ms`, which is about what the agent searches in that time.
    """

    def __init__(
        self,
        ms: float | None,
        nodes: int | None,
        depth: int | None,
        table_mb: int,
        nodes_in_10_ms: int = NODES_IN_10_MS,
    ) -> None:
        if ms is None and nodes is None and depth is None:
            nodes = nodes_in_10_ms
        self.record = budget_record(ms, nodes, depth)
        self.table_bytes = check_table_mb(table_mb)
        expected_nodes = min(self.max_nodes, 10 * 4.0 ** self.record["max_depth"][0])
        self.expected_seconds = min(self.seconds, 0.01 * expected_nodes / nodes_in_10_ms)

    @property
    def seconds(self) -> float:
        return float(self.record["seconds"][0])

    @property
    def max_nodes(self) -> int:
        return int(self.record["max_nodes"][0])


def with_time(agent: Agent, seconds: Callable[[float], float]) -> Agent:
    """The agent with its time for a move changed by `seconds`, if it has a clock."""
    budget = getattr(agent, "budget", None)
    if not isinstance(budget, Budget):
        return agent
    hurried = copy.copy(agent)
    vars(hurried)["budget"] = own = copy.deepcopy(budget)
    own.record["seconds"] = seconds(budget.seconds)
    return hurried


def check_table_mb(table_mb: object) -> int:
    """The size in bytes."""
    size = check_int("table_mb", table_mb, 1, MAX_TABLE_MB) << 20
    check_memory(f"table_mb={table_mb}", size, "use a smaller one")
    return size


def aligned_table(dtype: np.dtype[np.void], size: int) -> Array:
    """The longest `aligned_zeros` within `size` bytes whose length is a power of two."""
    return aligned_zeros(dtype, 1 << (size // dtype.itemsize).bit_length() - 1)


def aligned_zeros(dtype: np.dtype[Any], length: int) -> Array:
    """An array that starts on a cache line, so that no bucket or row straddles two."""
    size = dtype.itemsize * length
    memory = np.zeros(size + _CACHE_LINE, np.uint8)
    return memory[-memory.ctypes.data % _CACHE_LINE :][:size].view(dtype)

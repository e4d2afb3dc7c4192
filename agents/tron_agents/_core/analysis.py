"""What a search reports about a position."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from tron_agents._core.turns import Turns
from tron_env import Position
from tron_env._core.hooks import MAX_SEATS
from tron_env._jit import Array, Record, record
from tron_env._util.memory import check_memory

MAX_PV = 64
_REPORT_COPIES = 4  # the copies that an analysis needs at its peak


@dataclass(frozen=True)
class Analysis:
    """What a search found for one seat, in absolute actions.

    Attributes:
        action: The action that the search prefers.
        values: float [A] in [-1, 1], from the seat's side; -1 for an illegal action.
        proven: bool [A]: whether the value is exact, given the worst replies.
        depth: The depth of the last complete iteration.
        nodes: The number of nodes searched.
        line: The principal variation: steps, each for `position.play(*step)`.
        strategy: float [A]: for `nash` the mixed strategy that `action` was drawn from, whose
            values are against the opponent's equilibrium and not the worst replies; for `puct` the
            improved policy; for other agents None.
    """

    action: int
    values: Array
    proven: Array
    depth: int
    nodes: int
    line: tuple[tuple[int, ...], ...]
    strategy: Array | None = None


@dataclass(frozen=True)
class BatchAnalysis:
    """`Analysis` for a batch, in its action mode. Seats that were not analysed hold zeros.

    Attributes:
        actions: int [N, P].
        values: float [N, P, A].
        proven: bool [N, P, A].
        depth: int [N, P].
        nodes: int [N, P].
        strategy: float [N, P, A], or None.
    """

    actions: Array
    values: Array
    proven: Array
    depth: Array
    nodes: Array
    strategy: Array | None = None


@functools.cache
def _report_dtype(actions: int) -> np.dtype[Any]:
    """What a search writes an analysis into."""
    return record(
        wanted=np.bool_,  # whether the caller wants an analysis, and not only the action
        probs_wanted=np.bool_,  # whether it wants `strategy` from agents that only break ties
        strategy=(np.float32, actions),  # in proportion to the probabilities, or all zeros
        values=(np.float32, actions),
        proven=(np.uint8, actions),
        depth=np.int64,
        nodes=np.int64,
        pv=(np.int16, (MAX_PV, MAX_SEATS)),  # the principal variation: [step, seat]
        pv_length=np.int64,
    )


def blank_reports(turns: Turns, count: int) -> Array:
    return np.zeros(count, _report_dtype(len(turns.game.action_names)))


def wanted_reports(turns: Turns) -> Array:
    """[B] that ask for an analysis."""
    size = _REPORT_COPIES * len(turns.pairs) * blank_reports(turns, 0).itemsize
    check_memory("the analysis", size, "use fewer games")
    reports = blank_reports(turns, len(turns.pairs))
    reports["wanted"] = True
    reports["values"] = -1
    return reports


def analysis(position: Position, action: int, report: Record) -> Analysis:
    pv = []
    for step in report["pv"][: report["pv_length"]].tolist():
        if position.over:
            break
        pv.append(tuple(step[mover] for mover in position.active))
        position = position.play(*pv[-1])
    return Analysis(
        action=int(action),
        values=report["values"].copy(),
        proven=report["proven"] > 0,
        depth=int(report["depth"]),
        nodes=int(report["nodes"]),
        line=tuple(pv),
        strategy=report["strategy"].copy() if report["strategy"].any() else None,
    )


def batch_analysis(turns: Turns, actions: Array, reports: Array) -> BatchAnalysis:
    """From absolute `actions` [B], and `reports` [B]."""
    values, proven = (turns.per_action(reports[name]) for name in ("values", "proven"))
    columns = [turns.to_mode(actions), values, proven > 0, reports["depth"], reports["nodes"]]
    if reports["strategy"].any():
        columns.append(turns.per_action(reports["strategy"]))
    return BatchAnalysis(*map(turns.scatter, columns))

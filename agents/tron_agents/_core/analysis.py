"""What a search reports about a position."""

from dataclasses import dataclass

from tron_agents._core.turns import Turns
from tron_env._jit import Array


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


def batch_analysis(turns: Turns, actions: Array, reports: Array) -> BatchAnalysis:
    """From absolute `actions` [B], and records [B] with the other fields."""
    values, proven = (turns.per_action(reports[name]) for name in ("values", "proven"))
    columns = [turns.to_mode(actions), values, proven > 0, reports["depth"], reports["nodes"]]
    if reports["strategy"].any():
        columns.append(turns.per_action(reports["strategy"]))
    return BatchAnalysis(*map(turns.scatter, columns))

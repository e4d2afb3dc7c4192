"""Proving that a seat could, or could not, still do better than the result that it got."""

from collections.abc import Sequence

from tron_agents import Agent, Analysis
from tron_env import InputError, Position

PROVER = "alphabeta:nodes=100000"
TOLERANCE = 1e-3


def is_lost(prover: Agent, position: Position, seat: int, result: float) -> bool | None:
    """Whether an active seat can be held to its `result`, or None if that is not proven."""
    try:
        own = prover.analyse(position, seat)
    except InputError:  # There is no alpha-beta for this game.
        return None
    can_do_better = _proves_above(own, position.legal(seat), result + TOLERANCE)
    if position.players > 2 or len(position.active) == 1 or can_do_better:
        return None if can_do_better is None else not can_do_better
    # The search lets the opponent see a simultaneous move, so only the winner's own proves a win.
    winner = 1 - seat
    return _proves_above(prover.analyse(position, winner), position.legal(winner), 1 - TOLERANCE)


def _proves_above(analysis: Analysis, actions: Sequence[int], bound: float) -> bool | None:
    """Whether some action is worth more than `bound`, or None if that is not proven."""
    values = analysis.values[list(actions)]
    proven = analysis.proven[list(actions)]
    if (proven & (values > bound)).any():
        return True
    return False if proven.all() else None

"""The analysis of one position, as the viewer's table of moves."""

import contextlib
import itertools
from collections.abc import Sequence

from tron_agents import Agent, Analysis, Equilibrium, equilibrium, make
from tron_agents._agents.policy import Policy
from tron_app._viewer.frames import Json
from tron_env import InputError, Position
from tron_env._core.position import game_of, record_of
from tron_env._jit import Array

_SHOWN_STEPS = 8
_SOLVER_NODES = 100_000
_SOLVER_MB = 8


def policy_for(position: Position, candidates: Sequence[Agent] = ()) -> Policy | None:
    """The first of `candidates` that is a policy for this game, or else the shipped one."""
    shipped = make("policy")
    shipped.name = "the shipped network"
    for agent in [*candidates, shipped]:
        if isinstance(agent, Policy) and position.active:
            with contextlib.suppress(InputError):
                agent.probabilities(position, position.active[0])
                return agent
    return None


def solution_of(position: Position) -> Equilibrium | None:
    """None unless there are two players, and little is left to play."""
    try:
        return equilibrium(position, nodes=_SOLVER_NODES, table_mb=_SOLVER_MB)
    except InputError:
        return None


def note(
    position: Position,
    seat: int,
    analysis: Analysis,
    policy: Policy | None,
    solution: Equilibrium | None,
) -> Json:
    """An active seat's value, its legal moves from the best down, and the principal variation."""
    probs = policy.probabilities(position, seat) if policy else None
    strategy = solution.strategies[seat] if solution else analysis.strategy
    if len(position.active) == 1:  # Only simultaneous moves need mixing.
        strategy = None

    def rank(action: int) -> tuple[float, bool, float]:
        share = 0 if strategy is None else strategy[action]
        return share, action == analysis.action, analysis.values[action]

    moves = [
        {
            "name": position.name(action),
            "value": _rounded(analysis.values, action),
            "proven": bool(analysis.proven[action]),
            "chance": _rounded(probs, action),
            "mix": _rounded(strategy, action),
        }
        for action in sorted(position.legal(seat), key=rank, reverse=True)
    ]
    line = [",".join(map(position.name, step)) for step in analysis.line[:_SHOWN_STEPS]]
    return {
        "seat": seat,
        "value": round(_value(analysis, seat, solution), 3),
        "exact": solution is not None,
        "depth": analysis.depth,
        "moves": moves,
        "policy": policy.name if policy else None,
        "line": " ".join(line),
        "marks": _marks(position, analysis),
    }


def _rounded(values: Array | None, action: int) -> float | None:
    return None if values is None else round(float(values[action]), 2)


def _value(analysis: Analysis, seat: int, solution: Equilibrium | None) -> float:
    if solution:
        return -solution.value if seat else solution.value
    if analysis.strategy is not None:
        return float(analysis.strategy @ analysis.values)
    return float(analysis.values[analysis.action])


def _marks(position: Position, analysis: Analysis) -> list[list[float]]:
    """For each action of the expected line: its seat, its step's number, and the points of it."""
    marks = []
    for number, step in enumerate(analysis.line[:_SHOWN_STEPS], 1):
        for seat, action in zip(position.active, step, strict=True):
            if points := game_of(position).clicks(record_of(position), seat, action):
                marks.append([seat, number, *itertools.chain(*points)])
        position = position.play(*step)
    return marks

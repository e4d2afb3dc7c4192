"""The analysis of a game by a search and a policy, for the viewer."""

import contextlib
import itertools
import math
from collections.abc import Sequence

import numpy as np

from tron_agents import Agent, Analysis, Equilibrium, Replay, equilibrium, make
from tron_agents._agents.policy import Policy
from tron_app._viewer.frames import Json
from tron_app._viewer.losing_move import losing_move
from tron_env import InputError, Position
from tron_env._core.position import game_of, record_of
from tron_env._jit import Array

_SHOWN_MOVES = 6
_SHOWN_STEPS = 8
_SOLVER_NODES = 100_000
_SOLVER_MB = 8


def policy_for(position: Position, candidates: Sequence[Agent] = ()) -> Policy | None:
    """The first of `candidates` that is a policy for this game, or else the shipped one."""
    for agent in [*candidates, make("policy")]:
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
    analyst: Agent,
    policy: Policy | None,
    solution: Equilibrium | None,
) -> Json:
    """An active seat's value, its best moves and the principal variation."""
    analysis = analyst.analyse(position, seat)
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
        for action in sorted(position.legal(seat), key=rank, reverse=True)[:_SHOWN_MOVES]
    ]
    line = [",".join(map(position.name, step)) for step in analysis.line[:_SHOWN_STEPS]]
    return {
        "seat": seat,
        "value": round(_value(analysis, seat, solution), 3),
        "exact": solution is not None,
        "depth": analysis.depth,
        "moves": moves,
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


def commentary(
    replay: Replay, analyst: Agent, policy: Policy | None, loser: str | None = None
) -> Json:
    """Notes for each position, each seat's value over the game, and the losing move.

    That move is of the agent named `loser` if it lost, or else of the seat in the last place.
    """
    positions = list(replay.positions())
    solutions = _solutions(positions)
    notes = [
        [note(now, seat, analyst, policy, solutions.get(step)) for seat in now.active]
        for step, now in enumerate(positions)
    ]
    values = _values(positions, notes)
    graph = [
        [[step, round(value, 3)] for step, value in enumerate(column) if not math.isnan(value)]
        for column in values.T.tolist()
    ]
    lost = losing_move(replay, values, solutions, loser)
    return {"notes": notes, "graph": graph, "lost": lost, "by": analyst.name}


def _solutions(positions: Sequence[Position]) -> dict[int, Equilibrium]:
    """By step, back from the end until a position is too large."""
    solutions = {}
    for step in reversed(range(len(positions))):
        if not (solution := solution_of(positions[step])):
            break
        solutions[step] = solution
    return solutions


def _values(positions: Sequence[Position], notes: list[list[Json]]) -> Array:
    """[steps + 1, P], with NaN where a seat has no value."""
    values = np.full((len(positions), positions[0].players), np.nan)
    for row, now, step_notes in zip(values, positions, notes, strict=True):
        out = [seat for seat in range(now.players) if seat not in now.playing]
        row[out] = np.take(now.returns, out)
        for one in step_notes:
            row[one["seat"]] = one["value"]
    if values.shape[1] == 2:  # The game is zero-sum, so average the two seats' estimates.
        values = np.nanmean([values, -values[:, ::-1]], axis=0)
    return values

"""The analysis of a game by a search and a policy, for the viewer."""

import math
from collections.abc import Sequence

import numpy as np

from tron_agents import Agent, Equilibrium, Replay
from tron_agents._agents.policy import Policy
from tron_app._viewer.frames import Json
from tron_app._viewer.mistakes import Loser, losing_seat
from tron_app._viewer.notes import note, solution_of
from tron_env import Position
from tron_env._jit import Array


def commentary(
    replay: Replay, analyst: Agent, policy: Policy | None, loser: str | None = None
) -> Json:
    """Notes for each position, each seat's value over the game, and where the game was lost.

    The loser is the agent of that name if it lost, or else the seat in the last place.
    """
    positions = list(replay.positions())
    solutions = _solutions(positions)
    notes = [
        [note(now, k, analyst.analyse(now, k), policy, solutions.get(step)) for k in now.active]
        for step, now in enumerate(positions)
    ]
    values = _values(positions, notes)
    graph = [
        [[step, round(value, 3)] for step, value in enumerate(column) if not math.isnan(value)]
        for column in values.T.tolist()
    ]
    found: Json = {"notes": notes, "graph": graph, "by": analyst.name, "lost": None, "drops": []}
    if (seat := losing_seat(replay, loser)) is not None:
        found |= Loser(replay, seat, notes, values[:, seat]).review(policy, solutions)
    return found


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

"""The analysis of a game by a search and a policy, for the viewer."""

import contextlib
import itertools
from collections.abc import Sequence

import numpy as np

from tron_agents import Agent, Analysis, make
from tron_agents._internal import Policy
from tron_app._viewer.frames import Json
from tron_env import InputError, Position
from tron_env._internal import game_of, record_of

_SHOWN_MOVES = 6
_SHOWN_STEPS = 8


def policy_for(position: Position, candidates: Sequence[Agent] = ()) -> Policy | None:
    """The first of `candidates` that is a policy for this game, or else the shipped one."""
    for agent in [*candidates, make("policy")]:
        if isinstance(agent, Policy) and position.active:
            with contextlib.suppress(InputError):
                agent.probabilities(position, position.active[0])
                return agent
    return None


def note(position: Position, seat: int, analyst: Agent, policy: Policy | None) -> Json:
    """The values of an active seat's best moves, and the principal variation."""
    analysis = analyst.analyse(position, seat)
    probs = policy.probabilities(position, seat) if policy else None
    ranked = sorted(position.legal(seat), key=lambda a: (a != analysis.action, -analysis.values[a]))
    moves = [
        {
            "name": position.name(action),
            "value": round(float(analysis.values[action]), 2),
            "proven": bool(analysis.proven[action]),
            "chance": None if probs is None else round(float(probs[action]), 2),
        }
        for action in ranked[:_SHOWN_MOVES]
    ]
    line = [",".join(map(position.name, step)) for step in analysis.line[:_SHOWN_STEPS]]
    about = {"seat": seat, "depth": analysis.depth, "moves": moves, "line": " ".join(line)}
    return {**about, "marks": _marks(position, analysis)}


def _marks(position: Position, analysis: Analysis) -> list[list[float]]:
    """For each action of the expected line: its seat, its step's number, and the points of it."""
    marks = []
    for number, step in enumerate(analysis.line[:_SHOWN_STEPS], 1):
        for seat, action in zip(position.active, step, strict=True):
            points = game_of(position).clicks(record_of(position), seat, action)
            marks += [[seat, number, *itertools.chain(*points)]] * bool(points)
        position = position.play(*step)
    return marks


def commentary(positions: Sequence[Position], analyst: Agent, policy: Policy | None) -> Json:
    """Notes for each position, each seat's value over the game, and where it was lost."""
    notes = [[note(now, seat, analyst, policy) for seat in now.active] for now in positions]
    values = np.full((len(positions), positions[0].players), np.nan)
    for row, now, step_notes in zip(values, positions, notes, strict=True):
        out = [seat for seat in range(now.players) if seat not in now.playing]
        row[out] = np.take(now.returns, out)
        for one in step_notes:
            row[one["seat"]] = one["moves"][0]["value"]
    if values.shape[1] == 2:  # The game is zero-sum, so average the two seats' estimates.
        values = np.nanmean([values, -values[:, ::-1]], axis=0)
    graph = [
        [[t, round(v, 3)] for t, v in enumerate(column) if v == v] for column in values.T.tolist()
    ]
    return {
        "notes": notes,
        "graph": graph,
        "lost": _where_lost(positions, graph),
        "by": analyst.name,
    }


def _where_lost(positions: Sequence[Position], graph: list[list[list[float]]]) -> Json | None:
    """The loser's own move after which its value fell most, of those it never recovered from."""
    end = positions[-1]
    if not end.over or min(end.returns) == max(end.returns):
        return None
    seat = int(np.argmin(end.returns))
    points = graph[seat]
    last_level = max([k for k, (_, value) in enumerate(points) if value >= 0], default=0)
    falls = [
        (value - later, int(step))
        for (step, value), (_, later) in itertools.pairwise(points[max(0, last_level - 1) :])
        if seat in positions[int(step)].active and later < value
    ]
    return {"seat": seat, "step": max(falls)[1]} if falls else None

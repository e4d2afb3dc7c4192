"""Paper hockey's heuristics, and its potential for reward shaping."""

import math

from tron_env._core import hooks
from tron_env._core.heuristic import heuristic
from tron_env._games.paper_hockey.rules import DX, DY, UNTOUCHED, goal_row
from tron_env._jit import Record, inline, popcount, variant, widen

_BOUNCE, _BANK_SHOT, _GOAL = 100, 1e6, 1e9


@inline
def _distance(state: Record, seat: int, x: int, y: int, manhattan: float) -> float:
    """The distance to the middle of the goal that `seat` attacks."""
    dx, dy = abs(x - state.width // 2), abs(y - goal_row(state, seat))
    return manhattan * (dx + dy) + (1 - manhattan) * math.sqrt(dx * dx + dy * dy)


@heuristic("paper-hockey", manhattan=0.0, bounces=0.0)
def nearest(weights: Record, state: Record, seat: int) -> float:
    """How much nearer the puck is to the goal than it was in the centre."""
    centre = (state.height + 1) / 2
    return centre - _distance(state, seat, widen(state.x), widen(state.y), weights.manhattan)


@variant(hooks.evaluate_action, nearest.tag)
def _step_nearest(weights: Record, state: Record, seat: int, action: int) -> float:
    """The CS Games 2017 winner scores only the target point: no dead ends or own goals."""
    x, y = state.x + DX[action], state.y + DY[action]
    dx, dy = x - state.width // 2, abs(y - goal_row(state, seat))
    shot = (7 if dx > 0 else 1) if seat == 0 else (5 if dx > 0 else 3)
    banks = abs(dx) == 1 and dy == 1 and state.ways[y, x] >> shot & 1 == 1
    bounces = state.ways[y, x] != UNTOUCHED
    bonus = _GOAL * (dy == 0) + _BANK_SHOT * banks + _BOUNCE * weights.bounces * bounces
    return bonus + (state.height + 1) / 2 - _distance(state, seat, x, y, weights.manhattan)


@heuristic("paper-hockey", progress=2.0, nearness=1.0, turn=2.0, ways=0.2, rebounds=0.5)
def ground(weights: Record, state: Record, seat: int) -> float:
    """The rows gained and the difference of the distances to the goals; and for the side to move,
    having the turn, its open ways, and those of them that go forward to another bounce.
    """
    x, y = widen(state.x), widen(state.y)
    mover = state.active >> 1
    rebounds = 0
    for direction in range(4 * mover - 1, 4 * mover + 2):
        if state.ways[y, x] >> (direction & 7) & 1:
            rebounds += state.ways[y + DY[direction & 7], x + DX[direction & 7]] != UNTOUCHED
    options = weights.turn + weights.ways * popcount(state.ways[y, x]) + weights.rebounds * rebounds
    nearness = _distance(state, 1 - seat, x, y, 0.0) - _distance(state, seat, x, y, 0.0)
    rows = (state.height + 1) / 2 - abs(y - goal_row(state, seat))
    return (
        weights.progress * rows
        + weights.nearness * nearness
        + (options if mover == seat else -options)
    )


@variant(hooks.potential, "paper hockey")
def _progress(state: Record, seat: int) -> float:
    """From -1 in the own goal to 1 in the other."""
    return 1 - 2 * abs(state.y - goal_row(state, seat)) / (state.height + 1)

"""`rules`: eleven tests, each only breaking the ties of those before, after a CodinGame entry.

Its author defines neither term of test 4, nor "about to die". Here a player's survival time is the
`fill_bound` of all that it can reach, a line is a shortest path turned to wall, and a player is
about to die when it can survive fewer than ten moves.
"""

from typing import Any, NamedTuple

import numpy as np

from tron_agents._core.analysis import blank_reports
from tron_agents._core.turns import Turns
from tron_agents._games.tron.baselines import GAMES
from tron_agents._search.kernel_agent import KernelAgent, select_action
from tron_env import Position
from tron_env._core.hooks import alive, players_in, rivals_of
from tron_env._games.tron.chambers import fill_bound
from tron_env._games.tron.rules import ahead, is_free, moved, walls_beside
from tron_env._games.tron.territory import (
    flood_fill,
    free_cells,
    heads,
    neighbours,
    rival_heads,
    voronoi_bfs,
)
from tron_env._jit import Array, Record, inline, kernel, lowest_bit, popcount, scratch, variant
from tron_env._jit.bitboard import MAX_WORDS, Bitboard, cell, count, nothing, one, put, take

TESTS = (
    "does not crash",
    "leads to the most free space",
    "leaves the most cells that it reaches first",
    "has the best attack",
    "has the nearer target for that attack",
    "keeps the most space one step later",
    "survives longest in its own cells",
    "nears the farthest enemy",
    "keeps off an enemy that is about to die",
    "touches the most walls",
    "comes first in N, E, S, W",
)
_ABOUT_TO_DIE = 10
_LONGEST_LINE = 128
_RING_WORDS = _LONGEST_LINE * MAX_WORDS


class Decision(NamedTuple):
    """The result of `explain`.

    Attributes:
        action: The absolute action.
        test: The test that decided, from 1 to 11.
        reason: That test in words.
    """

    action: int
    test: int
    reason: str


class Rules(KernelAgent):
    """Orders the moves by eleven tests, after a CodinGame entry ranked 31 of 672.

    Args:
        seed: Has no effect, as the last test leaves no tie.
    """

    games = GAMES
    reports_probs = True
    seconds_per_move = 2e-4
    tag = "rules agent"

    def explain(self, position: Position, seat: int) -> Decision:
        """Choose a move, and say why.

        Args:
            position: The game as it stands.
            seat: An active seat.

        Returns:
            The `action`, and the number (`test`) and text (`reason`) of the test that decided.

        Raises:
            InputError: If the game is not Tron, or the seat is not active.
        """
        turns = Turns.single(position, seat)
        report = blank_reports(turns, 1)
        action = self.search(turns, self.rng_keys(turns), report)
        test = int(report["depth"][0])
        return Decision(int(action[0]), test, TESTS[test - 1])


@kernel
def _survival(free: Bitboard, head: Bitboard) -> int:
    bound, _ = fill_bound(flood_fill(free, head), head, nothing(free))
    return bound


@kernel
def _attack(
    state: Record, seat: int, free: Bitboard, head: Bitboard, ours: Bitboard
) -> tuple[int, int]:
    """The best sum over enemies of own survival time minus theirs, and minus its line's length."""
    rings = scratch(_RING_WORDS, np.int64)  # own cells, by their distance
    ring = head
    left = ours
    best, best_length = -(1 << 30), 0
    for length in range(_LONGEST_LINE):
        put(rings, length, ring)
        targets = ring
        while targets:
            line = step = target = one(targets)
            targets = targets ^ target
            for back in range(length - 1, 0, -1):
                step = one(neighbours(step) & take(rings, back, step))
                line |= step
            own_time = length + _survival(free & ~line, target)
            total = 0
            for enemy in range(players_in(state)):
                if rivals_of(state, seat) >> enemy & 1:
                    total += own_time - _survival(free & ~line, heads(state, 1 << enemy))
            if total > best:
                best, best_length = total, length
        ring = neighbours(ring) & left
        left = left ^ ring
        if not ring:
            break
    return best, -best_length


@inline
def _space_a_step_later(state: Record, free: Bitboard, x: int, y: int) -> int:
    most = -1
    for move in range(4):
        next_x, next_y = moved(x, y, move)
        if is_free(state, next_x, next_y):
            step = cell(free, next_x, next_y)
            most = max(most, count(flood_fill(free & ~step, step)))
    return most


@inline
def _manhattan(state: Record, enemy: int, x: int, y: int) -> int:
    return abs(state.x[enemy] - x) + abs(state.y[enemy] - y)


@inline
def _nearness_to_farthest(state: Record, seat: int, x: int, y: int) -> int:
    farthest, nearness = -1, 0
    for enemy in range(players_in(state)):
        steps = _manhattan(state, enemy, state.x[seat], state.y[seat])
        if rivals_of(state, seat) >> enemy & 1 and steps > farthest:
            farthest, nearness = steps, -_manhattan(state, enemy, x, y)
    return nearness


@inline
def _distance_from_dying(state: Record, seat: int, x: int, y: int) -> int:
    total = 0
    for enemy in range(players_in(state)):
        is_enemy = rivals_of(state, seat) >> enemy & 1
        if is_enemy and _survival(free_cells(state), heads(state, 1 << enemy)) < _ABOUT_TO_DIE:
            total += _manhattan(state, enemy, x, y)
    return total if popcount(alive(state)) > 2 else 0


@kernel
def _score(test: int, state: Record, seat: int, move: int, nearness: Array) -> int:
    """More is better. Test 4 notes in `nearness` what test 5 asks for."""
    x, y = ahead(state, seat, move)
    if test == 11:
        return -move
    if test == 1 or not is_free(state, x, y):
        return is_free(state, x, y)
    head = cell(free_cells(state), x, y)
    free = free_cells(state) ^ head
    ours, _, _ = voronoi_bfs(free, head, rival_heads(state, seat))
    if test == 2:
        return count(flood_fill(free, head))
    if test == 3:
        return count(ours)
    if test == 4:
        total, nearness[move] = _attack(state, seat, free, head, ours)
        return total
    if test == 5:
        return nearness[move]
    if test == 6:
        return _space_a_step_later(state, free, x, y)
    if test == 7:
        return _survival(ours, head)
    if test == 8:
        return _nearness_to_farthest(state, seat, x, y)
    return _distance_from_dying(state, seat, x, y) if test == 9 else walls_beside(state, x, y)


@variant(select_action, Rules.tag)
def _apply_tests(bot: Record, memory: Any, state: Record, seat: int, report: Record) -> int:
    nearness = scratch(4, np.int64)
    tied = 0b1111
    test = 0
    while popcount(tied) > 1:
        test += 1
        candidates = tied
        best = -(1 << 40)
        for move in range(4):
            if candidates >> move & 1:
                score = _score(test, state, seat, move, nearness)
                if score > best:
                    best, tied = score, 1 << move
                elif score == best:
                    tied |= 1 << move
    report.depth = test
    return lowest_bit(tied)

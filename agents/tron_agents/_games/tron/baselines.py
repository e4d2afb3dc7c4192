"""`hugger` and `chaser`, after the example bots of the 2010 contest."""

from typing import Any

from tron_agents._search.kernel_agent import KernelAgent, argmax_update, report_tie, select_action
from tron_env._games.tron.rules import ahead, is_free, walls_beside
from tron_env._games.tron.territory import free_cells, neighbours, rival_heads
from tron_env._jit import Record, inline, kernel, variant
from tron_env._jit.bitboard import Bitboard, cell

GAMES = ("tron", "codingame")
UNREACHABLE = 1 << 20


class Hugger(KernelAgent):
    """Hugs walls: takes the cell with the most adjacent walls, unless it is a dead end.

    Args:
        seed: Makes the tie-breaking repeatable.
    """

    games = GAMES
    reports_probs = True
    min_chunk = 8192
    tag = "hugger agent"


class Chaser(KernelAgent):
    """Follows a shortest path to the nearest opponent, and hugs walls when there is none.

    Args:
        seed: Makes the tie-breaking repeatable.
    """

    games = GAMES
    reports_probs = True
    tag = "chaser agent"


@kernel
def distance(free: Bitboard, front: Bitboard, goal: Bitboard) -> int:
    """The steps over free cells from `front` to the nearest cell of `goal`, or UNREACHABLE."""
    free = free | goal
    steps = 0
    while not front & goal:
        front = neighbours(front) & free
        free &= ~front
        steps += 1
        if not front:
            return UNREACHABLE
    return steps


@inline
def _best_move(bot: Record, state: Record, seat: int, chase: bool, report: Record) -> int:
    best, best_score, ties = 0, (0, 0), 0
    free = free_cells(state)
    rivals = rival_heads(state, seat)
    for move in range(4):
        x, y = ahead(state, seat, move)
        if is_free(state, x, y):
            steps = distance(free, cell(free, x, y), rivals) if chase else UNREACHABLE
            # Four walls make a dead end, which counts as none.
            walls = walls_beside(state, x, y) % 4 if steps == UNREACHABLE else 0
            report_tie(report, move, (-steps, walls), best_score, ties)
            better, ties = argmax_update((-steps, walls), best_score, ties, bot.stream)
            if better:
                best, best_score = move, (-steps, walls)
    return best


@variant(select_action, Hugger.tag)
def _hug(bot: Record, memory: Any, state: Record, seat: int, report: Record) -> int:
    return _best_move(bot, state, seat, False, report)


@variant(select_action, Chaser.tag)
def _chase(bot: Record, memory: Any, state: Record, seat: int, report: Record) -> int:
    return _best_move(bot, state, seat, True, report)

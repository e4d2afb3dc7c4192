"""Tron's part in the solver: symmetric keys, the endgame of separated players, and move order."""

from typing import Any

import numpy as np

from tron_agents._games.tron.endgame import solver
from tron_agents._games.tron.endgame.filling import fill_search, hugging_order, pop_move
from tron_agents._search.equilibrium.nodes import (
    OPEN,
    SolverMemory,
    estimate,
    known_value,
    position_key,
    solver_dtype,
    solver_memory,
)
from tron_agents._search.kernel_agent import bot_record
from tron_agents._search.scores import to_value
from tron_env._core.game import Game
from tron_env._core.rng import mix
from tron_env._games.tron.rules import moved
from tron_env._games.tron.symmetry import image
from tron_env._games.tron.territory import (
    are_connected,
    count_edges,
    flood_fill,
    free_cells,
    heads,
    split,
)
from tron_env._jit import Array, Record, inline, kernel, lowest_bit, variant, widen
from tron_env._jit.bitboard import Bitboard, cell, count, digest, row

TAG = "tron solver"
_SYMMETRIES = 8
_MIN_SYMMETRIC_CELLS = 38  # Smaller areas are too many, and too seldom mirror images, to pay.
_MAX_FILLED_CELLS = 40  # In a larger area the sweep finds the longest path sooner.


def init_solver(game: Game, table_bytes: int) -> tuple[Array, SolverMemory]:
    bot = bot_record(TAG, **solver.FIELDS, solver=solver_dtype(game))
    bot["generation"] = 1
    return bot, solver_memory(game, table_bytes // 2, solver.new_memory(table_bytes // 8))


@inline
def _code(state: Record, seat: int, symmetry: int) -> int:
    """The images of the two heads, and who moves, from the side of `seat`."""
    code = 1
    for side in range(2):
        x, y = widen(state.x[seat ^ side]), widen(state.y[seat ^ side])
        x, y = image(symmetry, x, y, widen(state.height), widen(state.width))
        code = code << 13 | x << 7 | y << 1 | state.active >> (seat ^ side) & 1
    return code


@kernel
def _canonical_key(state: Record, seat: int, area: Bitboard) -> int:
    """The hash of the image whose heads have the least code; of several, the least hash."""
    least_code = least_key = (1 << 63) - 1
    for symmetry in range(_SYMMETRIES):
        least_code = min(least_code, _code(state, seat, symmetry))
    for symmetry in range(_SYMMETRIES):
        if _code(state, seat, symmetry) == least_code:
            total = mix(least_code)
            for y in range(state.height):
                cells = row(area, y)
                while cells:
                    to_x, to_y = image(
                        symmetry, lowest_bit(cells), y, widen(state.height), widen(state.width)
                    )
                    total ^= mix(1 << 12 | to_x << 6 | to_y)
                    cells ^= 1 << lowest_bit(cells)
            least_key = min(least_key, total)
    return mix(least_key)


@variant(position_key, TAG)
def _key_of_reachable_cells(bot: Record, state: Record, seat: int) -> int:
    area = flood_fill(free_cells(state), heads(state, 0b11))
    if count(area) >= _MIN_SYMMETRIC_CELLS:
        return _canonical_key(state, seat, area)
    return digest(area) ^ mix(_code(state, seat, 0))


@inline
def _area(state: Record, seat: int) -> Bitboard:
    return flood_fill(free_cells(state), heads(state, 1 << seat))


@inline
def _hugging_length(area: Bitboard, x: int, y: int) -> int:
    """A quick lower bound on the longest path."""
    length, order = 0, hugging_order(area, x, y)
    while order:
        x, y = moved(x, y, pop_move(order)[0])
        area = area ^ cell(area, x, y)
        length += 1
        order = hugging_order(area, x, y)
    return length


@kernel
def _longest(bot: Record, own: Any, state: Record, seat: int) -> int:
    area, x, y = _area(state, seat), widen(state.x[seat]), widen(state.y[seat])
    if count(area) <= _MAX_FILLED_CELLS:
        return fill_search(bot, own.table, area, x, y, _MAX_FILLED_CELLS).length
    length, proven = solver.longest_path(bot, own, area, x, y, len(state.blocked))
    bot.budget.spent |= not proven
    return length


@kernel
def _outlasts(bot: Record, own: Any, state: Record, seat: int) -> int:
    """1, 0 or -1 as `seat`, whose area is not the smaller, crashes later, at once or sooner."""
    area, x, y = _area(state, seat), widen(state.x[seat]), widen(state.y[seat])
    # In turns the seat that waits crashes later with as many moves.
    head_start = 0.5 * ((state.active >> (seat ^ 1) & 1) - (state.active >> seat & 1))
    at_least = _hugging_length(area, x, y) + head_start
    if at_least > count(_area(state, seat ^ 1)):
        return 1
    theirs = _longest(bot, own, state, seat ^ 1)
    if at_least > theirs:
        return 1
    return int(np.sign(_longest(bot, own, state, seat) + head_start - theirs))


@variant(known_value, TAG)
def _value_once_separated(bot: Record, own: Any, state: Record, seat: int) -> float:
    if are_connected(free_cells(state), heads(state, 1), heads(state, 2)):
        return OPEN
    larger = int(count(_area(state, 1)) > count(_area(state, 0)))
    lead = _outlasts(bot, own, state, larger)
    return float(lead if larger == seat else -lead)


@variant(estimate, TAG)
def _estimate(bot: Record, state: Record, seat: int) -> float:
    ours, theirs, _ = split(state, seat)
    lead = count(ours) + count_edges(ours) - count(theirs) - count_edges(theirs)
    return to_value(float(lead))

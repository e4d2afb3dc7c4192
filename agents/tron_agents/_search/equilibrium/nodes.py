"""What the two searches of the solver share: their stack, their table and a game's hooks.

A node is a matrix with a row for each choice of one seat and a column for each of the other. A seat
that does not act has a single one. Values are in [-1, 1]. Games can last thousands of steps, so the
searches keep their own stack: a frame and a state for each ply.
"""

from typing import Any, NamedTuple

import numpy as np

from tron_agents._search import transposition_table
from tron_agents._search.budget import BUDGET, NO_DEPTH_LIMIT, aligned_table
from tron_agents._search.equilibrium.matrix_game import simplex_dtype
from tron_agents._search.kernel_agent import NO_MEMORY, bot_record
from tron_agents._search.scores import to_value
from tron_agents._search.transposition_table import DEPTH_SOLVED, ENTRY, EXACT, LOWER, UPPER
from tron_env import InputError
from tron_env._core.game import Game
from tron_env._core.heuristic import default_heuristic
from tron_env._core.hooks import MAX_CHOICES, MAX_SEATS, choices, evaluate, key, play
from tron_env._core.rng import ODD, wrapping_mul_add
from tron_env._jit import Array, Record, assign, hook, inline, kernel, record, scratch, widen

OPEN = 2.0  # in place of a value: the node has to be searched
CHECK_INTERVAL = 256
_SCALE = 1 << 30  # a value of 1 in the table
_MAX_PLY, _STACK_BYTES = 4200, 16 << 20


class SolverMemory(NamedTuple):
    table: Array
    frames: Array
    states: Array  # int64 words, for `as_records`
    own: Any  # for the game's hooks


def check_two_players(players: int) -> None:
    if players != 2:
        raise InputError(f"a game has a value only for two players, not for {players}")


def _limits(game: Game) -> tuple[int, int]:
    """The most choices of a seat, and the most cells of a matrix."""
    side = min(len(game.action_names), MAX_CHOICES)
    return side, side**2 if game.simultaneous else side


def solver_dtype(game: Game) -> np.dtype[Any]:
    """The field `solver` of a bot, which also needs a `budget`."""
    side, cells = _limits(game)
    return record(
        **transposition_table.FIELDS,
        simplex=simplex_dtype(side, side, cells),
        safe=(np.float64, (2, side)),  # the strategies that guarantee a node's bounds
        hopeful=(np.float64, (2, side)),  # those that would be optimal if all doubts ended well
        horizon_hits=np.int64,  # A subtree that adds none is solved.
        general_sum=np.bool_,  # whether returns were met that do not add up to 0
    )


def solver_memory(game: Game, size: int, own: Any = NO_MEMORY) -> SolverMemory:
    """With a table of at most `size` bytes."""
    side, cells = _limits(game)
    frame = record(
        actions=(np.int16, (2, side)),
        rows=np.int64,
        columns=np.int64,
        cell=np.int64,  # the child that is being searched
        depth=np.int64,
        key=np.int64,
        old_nodes=np.int64,
        old_hits=np.int64,
        # For `maximin`.
        estimates=(np.float64, cells),
        row_estimates=(np.float64, side),
        alpha=np.float64,
        beta=np.float64,
        best=np.float64,
        worst_in_row=np.float64,
        # For `induction`: bounds on the node's value and on each child's.
        low=np.float64,
        high=np.float64,
        lows=(np.float64, cells),
        highs=(np.float64, cells),
        stages=(np.int8, cells),
        required=(np.uint8, cells),
    )
    frames = np.zeros(min(_MAX_PLY, max(NO_DEPTH_LIMIT + 2, _STACK_BYTES // frame.itemsize)), frame)
    return SolverMemory(
        aligned_table(ENTRY, size), frames, np.zeros(_STACK_BYTES // 8, np.int64), own
    )


def new_bot(game: Game, weights: Array, tag: str) -> Array:
    """[1] for a game whose hooks need nothing more."""
    bot = bot_record(tag, budget=BUDGET, weights=weights.dtype, solver=solver_dtype(game))
    bot["weights"] = weights
    return bot


def init_solver(game: Game, table_bytes: int) -> tuple[Array, SolverMemory]:
    """The bot and the memory of `equilibrium`."""
    weights = default_heuristic(game, game.search_heuristic or game.heuristic).weights_record({})
    return new_bot(game, weights, "generic solver"), solver_memory(game, table_bytes // 2)


@hook
def position_key(bot: Record, state: Record, seat: int) -> int:
    """A hash that may be equal wherever the game is the same from the side of `seat`."""
    return wrapping_mul_add(key(state), ODD, seat + 1)


@hook
def known_value(bot: Record, own: Any, state: Record, seat: int) -> float:
    """The value of an unfinished game for `seat`, if the seats no longer interact; else OPEN."""
    return OPEN


@hook
def estimate(bot: Record, state: Record, seat: int) -> float:
    """A guess at the value of an unfinished game for `seat`, which orders the moves."""
    score = evaluate(bot.weights, state, seat)
    return to_value(score) if np.isfinite(score) else 0.0


@inline
def final_value(bot: Record, state: Record, seat: int) -> float:
    bot.solver.general_sum |= state.returns[0] != -state.returns[1]
    return state.returns[seat]  # type: ignore[no-any-return]


@inline
def one_less(depth: int) -> int:
    return depth if depth == NO_DEPTH_LIMIT else depth - 1


@kernel
def open_frame(bot: Record, frame: Record, state: Record, seat: int, depth: int, key: int) -> None:
    """Begin a node whose rows are those of `seat`."""
    listed = scratch(MAX_CHOICES, np.int16)
    for side in range(2):
        count = 1
        listed[0] = 0
        if state.active >> (seat ^ side) & 1:
            count = choices(state, seat ^ side, listed)
        for k in range(count):
            frame.actions[side, k] = listed[k]
        if side:
            frame.columns = count
        else:
            frame.rows = count
    frame.depth = depth
    frame.key = key
    frame.old_nodes = bot.budget.nodes
    frame.old_hits = bot.solver.horizon_hits


@kernel
def play_cell(frame: Record, state: Record, seat: int, cell: int, child: Record) -> None:
    """Overwrite `child` with the state in a cell of a node whose rows are those of `seat`."""
    actions = scratch(MAX_SEATS, np.int64)
    actions[seat] = frame.actions[0, cell // frame.columns]
    actions[seat ^ 1] = frame.actions[1, cell % frame.columns]
    assign(child, state)
    play(child, actions)


@inline
def probe_bounds(bot: Record, entries: Array, key: int, depth: int) -> tuple[float, float]:
    """What the table knows from searches at least that deep."""
    entry = transposition_table.probe(bot.solver, entries, key)
    if entry.depth < depth:
        return -1.0, 1.0
    if entry.depth < NO_DEPTH_LIMIT:
        bot.solver.horizon_hits += 1
    value = entry.score / _SCALE
    return -1.0 if entry.bound == UPPER else value, 1.0 if entry.bound == LOWER else value


@inline
def store_bounds(bot: Record, entries: Array, frame: Record, low: float, high: float) -> None:
    """One bound must be trivial, or both equal. The longer a proof took, the longer it is kept."""
    depth = widen(frame.depth)
    if bot.solver.horizon_hits == frame.old_hits:
        work = np.log2(1 + bot.budget.nodes - frame.old_nodes)
        depth = min(NO_DEPTH_LIMIT + int(work), DEPTH_SOLVED)
    bound = EXACT if low == high else LOWER if high == 1 else UPPER
    score = round((high if bound == UPPER else low) * _SCALE)
    transposition_table.store(bot.solver, entries, frame.key, depth, score, bound, 0)

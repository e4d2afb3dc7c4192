"""Yinsh's heuristic, and its potential for reward shaping."""

from tron_env._core import hooks
from tron_env._core.heuristic import heuristic
from tron_env._games.yinsh.board import ACROSS, BOARD, MOVE, SLANT, TAKE_RING, UP
from tron_env._games.yinsh.rules import count_moves, has_row, landings, row_starts
from tron_env._jit import Record, inline, kernel, variant
from tron_env._jit.uint128 import UInt128, count, load


@inline
def in_fives(points: UInt128, axis: int) -> tuple[UInt128, UInt128, UInt128]:
    """The binary digits of how many of `points` are among the five from each point on."""
    a, b, c = points, points >> axis, points >> 2 * axis
    d, e = points >> 3 * axis, points >> 4 * axis
    odd, first_pair = a ^ b ^ c, a & b | (a ^ b) & c
    second_pair = odd & d | (odd ^ d) & e
    return odd ^ d ^ e, first_pair ^ second_pair, first_pair & second_pair


@inline
def _score_lines(
    weights: Record, own: UInt128, rings: UInt128, theirs: UInt128, axis: int, to_move: bool
) -> float:
    ones, twos, fours = in_fives(own, axis)
    clear = row_starts(load(BOARD) & ~theirs, axis)
    fours = fours & row_starts(load(BOARD), axis)
    manned = row_starts(own | rings, axis)
    return (
        weights.twos * count(twos & ~ones & clear)
        + weights.threes * count(twos & ones & clear)
        + weights.fours * count(fours & clear)
        + weights.spoilt_fours * count(fours & ~clear)
        + weights.manned_threes * count(twos & manned)
        + (weights.manned_fours + weights.ready_fours * to_move) * count(fours & manned)
    )


@inline
def rings_won(state: Record, seat: int) -> int:
    """The rings taken, plus one for a row that is about to win a ring."""
    owed = state.phase == TAKE_RING and state.active == 1 << seat
    return state.taken[seat] + owed + (state.phase > MOVE and has_row(state, seat))


@kernel
def _score_side(weights: Record, state: Record, seat: int) -> float:
    own, theirs = load(state.markers[seat]), load(state.markers[1 - seat])
    rings = load(state.rings[seat])
    won = rings_won(state, seat)
    to_move = state.next_mover == seat
    return (
        weights.rings * won
        + 1000 * (won >= state.goal) * (1 + (state.active == 1 << seat))
        + weights.markers * count(own)
        + weights.mobility * count_moves(landings(state, seat))
        + weights.tempo * to_move
        + _score_lines(weights, own, rings, theirs, UP, to_move)
        + _score_lines(weights, own, rings, theirs, ACROSS, to_move)
        + _score_lines(weights, own, rings, theirs, SLANT, to_move)
    )


@heuristic(  # configs/yinsh-evolution.toml found these.
    "yinsh",
    rings=20.0,
    markers=2.47,
    mobility=-0.06,
    twos=-0.16,
    threes=-0.51,
    fours=0.25,
    spoilt_fours=1.5,
    manned_threes=2.11,
    manned_fours=10.83,
    ready_fours=0.47,
    tempo=1.53,
)
def fives(weights: Record, state: Record, seat: int) -> float:
    """Own score minus the opponent's: rings, markers, mobility and each line of five."""
    return _score_side(weights, state, seat) - _score_side(weights, state, 1 - seat)


@variant(hooks.potential, "yinsh")
def _potential(state: Record, seat: int) -> float:
    """The lead in rings, with a marker as a twentieth of one."""
    markers = count(load(state.markers[seat])) - count(load(state.markers[1 - seat]))
    return rings_won(state, seat) - rings_won(state, 1 - seat) + markers / 20

"""The rules of Yinsh.

White (seat 0) and Black place five rings each in turn. A move drops a marker in an own ring, and
slides that ring along a line: over empty points, then perhaps over one run of markers, which flip
and right behind which it stops. The owner of five markers in a line takes them off, then a ring.
The mover's rows go first. The third ring wins. When no marker is left, or neither side can move,
more rings taken wins.
"""

import numpy as np

from tron_env._core import hooks
from tron_env._core.hooks import place_last, state_record
from tron_env._core.rng import mix, randint
from tron_env._games.yinsh.board import (
    ACROSS,
    AXES,
    BEHIND,
    BOARD,
    ID_OF,
    MOVE,
    PASS,
    PHASE_AND_ENDS,
    PLACE,
    SLANT,
    SPAN,
    TAKE_RING,
    TAKE_ROW,
    UP,
)
from tron_env._jit import Array, Record, inline, kernel, variant, widen
from tron_env._jit.uint128 import UInt128, bit, count, highest, load, lowest, store, without_lowest

RINGS, MARKERS = 5, 51
STATE = state_record(
    "yinsh",
    players=2,
    rings=(np.int64, (2, 2)),  # for each seat, a `UInt128` set of points
    markers=(np.int64, (2, 2)),
    taken=(np.int8, 2),  # rings
    goal=np.int8,  # the rings that win
    phase=np.int8,
    next_mover=np.int8,  # who places or moves next, once any rows are off
)
Landings = tuple[UInt128, UInt128, UInt128, UInt128, UInt128, UInt128]


@inline
def _union(sets: Array) -> UInt128:
    return load(sets[0]) | load(sets[1])


@inline
def _empty(state: Record) -> UInt128:
    return load(BOARD) & ~(_union(state.rings) | _union(state.markers))


@inline
def _toggle(field: Array, points: UInt128) -> None:
    store(field, load(field) ^ points)


@inline
def _shifted(points: UInt128, step: int) -> UInt128:
    return points << step if step > 0 else points >> -step


@inline
def _run(starts: UInt128, over: UInt128, step: int) -> UInt128:
    """The points of `over` that follow a start with no gap. Each round doubles the distance."""
    run = _shifted(starts, step) & over
    for doubling in range(4):
        run |= _shifted(run, step << doubling) & over
        over &= _shifted(over, step << doubling)
    return run


@inline
def _landings(rings: UInt128, empty: UInt128, markers: UInt128, step: int) -> UInt128:
    slides = _run(rings, empty, step)
    return slides | _shifted(_run(rings | slides, markers, step), step) & empty


@kernel
def landings(state: Record, seat: int) -> Landings:
    """For each of STEPS, where the seat's rings can go. No two reach a point by the same step."""
    rings, empty, markers = load(state.rings[seat]), _empty(state), _union(state.markers)
    return (
        _landings(rings, empty, markers, UP),
        _landings(rings, empty, markers, -UP),
        _landings(rings, empty, markers, ACROSS),
        _landings(rings, empty, markers, -ACROSS),
        _landings(rings, empty, markers, SLANT),
        _landings(rings, empty, markers, -SLANT),
    )


@inline
def flips(state: Record, moves: Landings) -> tuple[UInt128, UInt128, UInt128]:
    """For each of AXES, the markers that one of these moves along it jumps."""
    markers = _union(state.markers)
    return (
        _run(moves[0], markers, -UP) | _run(moves[1], markers, UP),
        _run(moves[2], markers, -ACROSS) | _run(moves[3], markers, ACROSS),
        _run(moves[4], markers, -SLANT) | _run(moves[5], markers, SLANT),
    )


@inline
def count_moves(moves: Landings) -> int:
    total = 0
    for points in moves:
        total += count(points)
    return total


@inline
def _move_to(state: Record, seat: int, point: int, direction: int) -> int:
    """The action by which the nearest ring behind a landing gets there."""
    rings = load(state.rings[seat]) & load(BEHIND[direction, point])
    origin = lowest(rings) if direction & 1 else highest(rings)
    return widen(ID_OF[0, np.uint64(origin), np.uint64(point)])


@inline
def row_starts(points: UInt128, axis: int) -> UInt128:
    """Where five of `points` in a line begin."""
    pairs = points & points >> axis
    return pairs & pairs >> 2 * axis & points >> 4 * axis


@inline
def has_row(state: Record, seat: int) -> bool:
    own = load(state.markers[seat])
    return bool(row_starts(own, UP) | row_starts(own, ACROSS) | row_starts(own, SLANT))


@inline
def _end_game(state: Record) -> None:
    """End the game by the rings taken."""
    ahead = state.taken[0] - state.taken[1]
    place_last(state, (ahead <= 0) | (ahead >= 0) << 1)


@inline
def _next_phase(state: Record) -> None:
    """After a move, or after a ring has been taken."""
    for seat in (1 - state.next_mover, widen(state.next_mover)):
        if has_row(state, seat):
            state.phase = TAKE_ROW
            state.active = 1 << seat
            return
    state.phase = MOVE
    state.active = 1 << state.next_mover
    if count(_union(state.markers)) == MARKERS:
        _end_game(state)


@variant(hooks.play, "yinsh")
def _play(state: Record, actions: Array) -> None:
    seat = state.active >> 1
    action = actions[seat]
    first, last = bit(PHASE_AND_ENDS[action, 1]), bit(PHASE_AND_ENDS[action, 2])
    span = load(SPAN[action])
    if state.phase == PLACE:
        _toggle(state.rings[seat], first)
        state.next_mover = 1 - seat
        state.active = state.active ^ 3
        state.phase = MOVE if count(load(state.rings[1])) == RINGS else PLACE
    elif action == PASS:
        state.next_mover = 1 - seat
        state.active = state.active ^ 3
        if count_moves(landings(state, 1 - seat)) == 0:
            _end_game(state)
    elif state.phase == MOVE:
        flipped = span & _union(state.markers)
        _toggle(state.rings[seat], first | last)
        _toggle(state.markers[seat], flipped | first)
        _toggle(state.markers[1 - seat], flipped)
        state.next_mover = 1 - seat
        _next_phase(state)
    elif state.phase == TAKE_ROW:
        _toggle(state.markers[seat], span)
        state.phase = TAKE_RING
    else:
        _toggle(state.rings[seat], first)
        state.taken[seat] += 1
        if state.taken[seat] == state.goal:
            _end_game(state)
        else:
            _next_phase(state)


@variant(hooks.is_legal, "yinsh")
def _is_legal(state: Record, seat: int, action: int) -> bool:
    first, last = widen(PHASE_AND_ENDS[action, 1]), widen(PHASE_AND_ENDS[action, 2])
    span = load(SPAN[action])
    if PHASE_AND_ENDS[action, 0] != state.phase:
        return False
    if action == PASS:
        return count_moves(landings(state, seat)) == 0
    if state.phase == MOVE:
        step = (last - first) // (count(span) - 1)
        ring = bit(first) & load(state.rings[seat])
        return bool(_landings(ring, _empty(state), _union(state.markers), step) & bit(last))
    if state.phase == PLACE:
        return bool(span & _empty(state))
    return not span & ~load(state.markers[seat] if state.phase == TAKE_ROW else state.rings[seat])


@inline
def _append_actions(points: UInt128, taking: int, length: int, out: Array, listed: int) -> int:
    """Add the actions that begin on `points`, and end `length` further."""
    while points:
        out[listed] = ID_OF[taking, lowest(points), lowest(points) + length]
        points = without_lowest(points)
        listed = listed + 1
    return listed


@variant(hooks.choices, "yinsh")
def _choices(state: Record, seat: int, out: Array) -> int:
    listed = 0
    out[0] = PASS
    if state.phase == PLACE:
        return _append_actions(_empty(state), 0, 0, out, 0)
    if state.phase == TAKE_RING:
        return _append_actions(load(state.rings[seat]), 1, 0, out, 0)
    if state.phase == TAKE_ROW:
        for axis in AXES:
            listed = _append_actions(
                row_starts(load(state.markers[seat]), axis), 1, 4 * axis, out, listed
            )
        return listed
    for direction, points in enumerate(landings(state, seat)):
        while points:
            out[listed] = _move_to(state, seat, lowest(points), direction)
            points = without_lowest(points)
            listed = listed + 1
    return max(1, listed)


@variant(hooks.random_choice, "yinsh")
def _random_choice(state: Record, seat: int, stream: Record) -> int:
    if state.phase != MOVE:
        return hooks.listed_choice(state, seat, stream)
    moves = landings(state, seat)
    skip = randint(stream, count_moves(moves))
    for direction, points in enumerate(moves):
        if skip < count(points):
            for _ in range(skip):
                points = without_lowest(points)
            return _move_to(state, seat, lowest(points), direction)
        skip -= count(points)
    return PASS


@variant(hooks.key, "yinsh")
def _key(state: Record) -> int:
    total = state.goal << 8 | state.phase << 4 | state.next_mover << 2 | state.active
    for seat in range(2):
        for half in range(2):
            total = mix(mix(total ^ state.rings[seat, half]) ^ state.markers[seat, half])
    return total

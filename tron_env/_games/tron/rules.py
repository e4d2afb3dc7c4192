"""The rules of Tron.

A head moves one cell north, east, south or west, and every cell that it has held stays blocked. It
crashes on a blocked cell or off the grid, and then claims no new cell. The last one alive wins.

In the classic game all living players move at once, heads that enter the same cell all crash, and
those who crash together tie. In the CodinGame one they move in seat order, and the trail of a
player who crashes vanishes at once. `teams` has what differs in a game of two teams.
"""

import numpy as np

from tron_env._core import hooks
from tron_env._core.hooks import MAX_SEATS, alive, next_seat, place_last, players_in
from tron_env._core.rng import mix, randint
from tron_env._games.tron.state import EAST, NORTH, SOUTH, WEST
from tron_env._jit import Array, Record, hook, inline, lowest_bit, popcount, scratch, variant, widen
from tron_env._jit.bitboard import digest, flip, has, load, nothing, slot, store

# Each direction's step plus one, in two bits: a table that needs no memory.
_STEPS_X = 1 << 2 * NORTH | 2 << 2 * EAST | 1 << 2 * SOUTH
_STEPS_Y = 1 << 2 * EAST | 2 << 2 * SOUTH | 1 << 2 * WEST


@inline
def moved(x: int, y: int, direction: int) -> tuple[int, int]:
    shift = 2 * (direction & 3)
    return x + (_STEPS_X >> shift & 3) - 1, y + (_STEPS_Y >> shift & 3) - 1


@inline
def ahead(state: Record, seat: int, direction: int) -> tuple[int, int]:
    return moved(widen(state.x[seat]), widen(state.y[seat]), direction)


@inline
def is_free(state: Record, x: int, y: int) -> int:
    """1 or 0, for any cell up to one step outside the board. It does not branch."""
    last = len(state.blocked) - 1
    return ((x | y) & ~last == 0) & ~has(state.blocked, x & last, y)


@inline
def exits(state: Record, x: int, y: int) -> int:
    """One bit for each direction in which the neighbour of (x, y) is free."""
    rows = state.blocked
    last = len(state.blocked) - 1
    above, here, below = ~rows[slot(rows, y - 1)], ~rows[slot(rows, y)], ~rows[slot(rows, y + 1)]
    return (
        (above >> x & (y > 0)) << NORTH
        | (here >> x >> 1 & (x < last)) << EAST
        | (below >> x & (y < last)) << SOUTH
        | (here << 1 >> x & (x > 0)) << WEST
    )


@inline
def open_moves(state: Record, seat: int) -> int:
    return exits(state, widen(state.x[seat]), widen(state.y[seat]))


@inline
def walls_beside(state: Record, x: int, y: int) -> int:
    return 4 - popcount(exits(state, x, y))


@hook
def shows_head(state: Record, seat: int) -> bool:
    """Whether a seat has not crashed."""
    return state.playing >> seat & 1 != 0 or state.returns[seat] == 1


@hook
def crash(state: Record, seats: int) -> None:
    """Put out `seats` (one bit each), and end the game if that decides it."""
    place_last(state, seats)


@inline
def occupy(state: Record, seat: int, x: int, y: int) -> None:
    """Put a head on a free cell."""
    flip(state.blocked, x, y)
    flip(state.trails[seat], x, y)
    state.x[seat], state.y[seat] = x, y


@inline
def drive(state: Record, seat: int, direction: int) -> None:
    """Move a head to a free cell."""
    x, y = ahead(state, seat, direction)
    occupy(state, seat, x, y)
    state.heading[seat] = direction


@inline
def _eliminate(state: Record, seats: int) -> None:
    """Eliminate seats under the CodinGame rules, which erase their trails."""
    mover = lowest_bit(state.active)
    for seat in range(players_in(state)):
        if seats >> seat & 1:
            trail = load(state.trails[seat])
            store(state.blocked, load(state.blocked) & ~trail)
            store(state.trails[seat], nothing(trail))
    crash(state, seats)
    if state.playing and not state.active:
        state.active = 1 << next_seat(state, mover)


@variant(hooks.play, "tron", "classic")
def _play_together(state: Record, actions: Array) -> None:
    players = players_in(state)
    active = state.active
    crashed = 0
    xs, ys = scratch(MAX_SEATS, np.int64), scratch(MAX_SEATS, np.int64)
    for seat in range(players):
        xs[seat], ys[seat] = ahead(state, seat, actions[seat])
        crashed |= (1 - is_free(state, xs[seat], ys[seat])) << seat
        for other in range(seat):
            collide = (
                (xs[seat] == xs[other]) & (ys[seat] == ys[other]) & active >> seat & active >> other
            )
            crashed |= collide << seat | collide << other
    crashed &= active
    for seat in range(players):
        if (active & ~crashed) >> seat & 1:
            occupy(state, seat, xs[seat], ys[seat])
            state.heading[seat] = actions[seat]
    if crashed:
        crash(state, crashed)


@variant(hooks.play, "tron", "codingame")
def _play_in_turn(state: Record, actions: Array) -> None:
    seat = lowest_bit(state.active)
    x, y = ahead(state, seat, actions[seat])
    if is_free(state, x, y):
        drive(state, seat, actions[seat])
        state.active = 1 << next_seat(state, seat)
    else:
        _eliminate(state, 1 << seat)


@variant(hooks.forfeit, "tron", "classic")
def _forfeit_classic(state: Record, seats: int) -> None:
    crash(state, seats)


@variant(hooks.forfeit, "tron", "codingame")
def _forfeit_codingame(state: Record, seats: int) -> None:
    _eliminate(state, seats)


@variant(hooks.play_alone, "tron", "classic")
def _play_alone(state: Record, seat: int, action: int) -> None:
    if open_moves(state, seat) >> action & 1:
        drive(state, seat, action)
    else:
        crash(state, 1 << seat)


@variant(hooks.is_legal, "tron")
def _is_legal(state: Record, seat: int, action: int) -> bool:
    return True  # A crash is legal.


@variant(hooks.choices, "tron")
def _choices(state: Record, seat: int, out: Array) -> int:
    moves = open_moves(state, seat) or 0b1111
    count = 0
    for direction in range(4):
        out[count] = direction
        count += moves >> direction & 1
    return count


@variant(hooks.mark_choices, "tron")
def _mark_moves(view: Record, state: Record, seat: int, mask: Array) -> None:
    moves = open_moves(state, seat) * (state.active >> seat & 1) or 0b1111
    if view.turned:
        moves = (moves | moves << 4) >> state.heading[seat]
    for action in range(4):
        mask[action] = moves >> action & 1


@variant(hooks.random_choice, "tron")
def _random_move(state: Record, seat: int, stream: Record) -> int:
    moves = open_moves(state, seat) or 0b1111
    skip = randint(stream, popcount(moves))
    for skipped in range(3):
        moves &= moves - (skipped < skip)
    return lowest_bit(moves)


@variant(hooks.preference, "tron")
def _adjacent_walls(state: Record, seat: int, action: int) -> int:
    x, y = ahead(state, seat, action)
    return walls_beside(state, x, y) if is_free(state, x, y) else 0


# The action mode is a value and not a tag, so both modes share their compiled kernels.
@variant(hooks.decode, "tron")
def _from_relative(view: Record, state: Record, seat: int, action: int) -> int:
    return (action + state.heading[seat]) & 3 if view.turned else action


@variant(hooks.encode, "tron")
def _to_relative(view: Record, state: Record, seat: int, action: int) -> int:
    return (action - state.heading[seat]) & 3 if view.turned else action


@inline
def _hash_heads(state: Record) -> int:
    heads = alive(state) << 4 | state.active
    for seat in range(players_in(state)):
        heads = heads << 12 | state.x[seat] << 6 | state.y[seat]
    return mix(heads)


@variant(hooks.key, "tron", "classic")
def _classic_key(state: Record) -> int:
    return digest(load(state.blocked)) ^ _hash_heads(state)


@variant(hooks.key, "tron", "codingame")
def _codingame_key(state: Record) -> int:
    total = _hash_heads(state)
    for seat in range(players_in(state)):
        total = mix(total ^ digest(load(state.trails[seat])))
    return total

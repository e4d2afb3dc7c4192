"""The kernel half of the game interface: a game is a record type and variants of these hooks.

In every step the seats in `state.active` act: all living ones in a simultaneous game, exactly one
in a turn-based game, perhaps the same one again. The game is over when none is active.
"""

from typing import Any

import numpy as np

from tron_env._core.rng import randint
from tron_env._jit import (
    Array,
    Record,
    assign,
    clone,
    hook,
    inline,
    lowest_bit,
    popcount,
    record,
    scratch,
)

MAX_SEATS = 4
MAX_CHOICES = 256
WIN_SCORE = 1e15  # a return of 1, in a heuristic's units


def state_record(*tags: str, players: int, **fields: Any) -> np.dtype[Any]:
    """The dtype of a game's state: its own fields, and those that generic kernels read."""
    return record(
        *tags,
        active=np.int8,  # one bit for each seat that acts now
        playing=np.int8,  # one bit for each seat whose place is still open
        returns=(np.float64, players),  # 0 while the seat is playing
        **fields,
    )


def players_of(states: Array) -> int:
    return int(states.dtype["returns"].shape[0])


@inline
def players_in(state: Record) -> int:
    """`players_of` for kernels. It is a constant of the type, so loops over the seats unroll."""
    return len(state.returns)


@inline
def place_last(state: Record, seats: int) -> None:
    """Give `seats` (one bit each) the worst open places, tied. A lone survivor wins."""
    place, last = popcount(state.playing) - (popcount(seats) + 1) / 2, players_in(state) - 1
    state.playing &= ~seats
    state.active &= ~seats
    for seat in range(players_in(state)):
        if seats >> seat & 1:
            state.returns[seat] = (last - 2 * place) / last
    if popcount(state.playing) == 1:
        state.returns[lowest_bit(state.playing)] = 1.0
        state.playing = state.active = 0


@inline
def next_seat(state: Record, seat: int) -> int:
    """The first playing seat after `seat`, going round. Some seat must be playing."""
    later = state.playing >> (seat + 1) << (seat + 1)
    return lowest_bit(later if later else state.playing)


# Every game defines these.


@hook
def choices(state: Record, seat: int, out: Array) -> int:
    """List in `out` the legal actions worth taking, at least one, and return their number."""
    raise NotImplementedError


@hook
def is_legal(state: Record, seat: int, action: int) -> bool:
    """Whether an active seat may take an action that is in range."""
    raise NotImplementedError


@hook
def play(state: Record, actions: Array) -> None:
    """Take the legal action `actions[seat]` for each active seat."""
    raise NotImplementedError


@hook
def observe(view: Record, state: Record, seat: int, out: Array) -> None:
    """Fill the flat array `out` with what `seat` sees."""
    raise NotImplementedError


@hook
def evaluate(heuristic: Record, state: Record, seat: int) -> float:
    """How good an unfinished game looks for a playing seat: 0 is even, and more is better."""
    raise NotImplementedError


@hook
def key(state: Record) -> int:
    """A 64-bit hash of all that decides how the game can go on."""
    raise NotImplementedError


# A game may define these.


@hook
def start(state: Record, source: Record, stream: Record) -> None:
    """Begin a game from one of the setup's sources."""
    assign(state, source.state)


@hook
def forfeit(state: Record, seats: int) -> None:
    """Put `seats` (one bit each) out of the game, which must pass the turn on if it goes on."""
    place_last(state, seats)


@hook
def play_alone(state: Record, seat: int, action: int) -> None:
    """Take one of a seat's `choices` while all other seats stand still."""
    actions = scratch(MAX_SEATS, np.int64)
    actions[seat] = action
    play(state, actions)


@hook
def evaluate_action(heuristic: Record, state: Record, seat: int, action: int) -> float:
    """How good an action looks to `greedy`."""
    after = clone(state)
    play_alone(after, seat, action)
    if after.playing >> seat & 1:
        return evaluate(heuristic, after, seat) + 0.0
    return after.returns[seat] * WIN_SCORE


@hook
def preference(state: Record, seat: int, action: int) -> int:
    """Breaks ties between actions that evaluate the same: more is better."""
    return 0


@hook
def potential(state: Record, seat: int) -> float:
    """What reward shaping pays a playing seat to increase."""
    return 0.0


@hook
def decode(view: Record, state: Record, seat: int, action: int) -> int:
    """The game's own id for an action in the view's action mode."""
    return action


@hook
def encode(view: Record, state: Record, seat: int, action: int) -> int:
    """The inverse of `decode`."""
    return action


@inline
def listed_choice(state: Record, seat: int, stream: Record) -> int:
    listed = scratch(MAX_CHOICES, np.int16)
    return listed[randint(stream, choices(state, seat, listed))] + 0


@hook
def random_choice(state: Record, seat: int, stream: Record) -> int:
    """One of `choices`, uniformly."""
    return listed_choice(state, seat, stream)


@hook
def mark_choices(view: Record, state: Record, seat: int, mask: Array) -> None:
    """Write `choices` as a mask in the view's action mode; all true for an inactive seat."""
    acts = state.active >> seat & 1
    mask[:] = not acts
    if acts:
        listed = scratch(MAX_CHOICES, np.int16)
        for k in range(choices(state, seat, listed)):
            mask[encode(view, state, seat, listed[k] + 0)] = True


@hook
def refresh(view: Record, state: Record, movers: int, seen: Array) -> None:
    """Update `seen` [P, size] after a step in which `movers` acted and nobody went out."""
    for seat in range(players_in(state)):
        observe(view, state, seat, seen[seat])


@inline
def play_randomly(state: Record, stream: Record) -> None:
    """One step of an unfinished game."""
    actions = scratch(MAX_SEATS, np.int64)
    for seat in range(players_in(state)):
        if state.active >> seat & 1:
            actions[seat] = random_choice(state, seat, stream)
    play(state, actions)


@hook
def random_opening(state: Record, rounds: int, stream: Record) -> None:
    """Turn a start into an opening by some random play, as fairly as the game allows."""
    for _ in range(rounds):
        if state.active:
            play_randomly(state, stream)

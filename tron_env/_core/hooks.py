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
    widen,
)

MAX_SEATS = 4
MAX_CHOICES = 256
WIN_SCORE = 1e15  # a return of 1, in a heuristic's units


def state_record(*tags: str, players: int, **fields: Any) -> np.dtype[Any]:
    """The dtype of a game's state.

    Beside the game's own fields it has `active` and `playing`, each with one bit for each seat, and
    `returns`, float [P].

    Args:
        *tags: Names by which `variant` selects this game's hooks.
        players: The number of seats P, from 2 to 4.
        **fields: Each a numpy type, or a pair of a type and a shape.

    Returns:
        A structured dtype.
    """
    return record(
        *tags,
        active=np.int8,  # one bit for each seat that is_active now
        playing=np.int8,  # one bit for each seat that is still in the game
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
    """Eliminate seats: they tie for the worst open places, and a lone survivor wins.

    Args:
        state: The game's record, whose `active`, `playing` and `returns` change.
        seats: One bit for each seat, all of them playing.
    """
    place = popcount(state.playing) - (popcount(seats) + 1) / 2
    last = players_in(state) - 1
    state.playing &= ~seats
    state.active &= ~seats
    for seat in range(players_in(state)):
        if seats >> seat & 1:
            state.returns[seat] = (last - 2 * place) / last
    if popcount(state.playing) == 1:
        state.returns[lowest_bit(state.playing)] = 1.0
        state.playing = state.active = 0


@hook
def team_mask(state: Record, seat: int) -> int:
    """One bit for `seat`, and one for each of its partners. They all get the same return."""
    return 1 << seat


@hook
def alive(state: Record) -> int:
    """The playing seats that can still act. The others only wait for their team's result."""
    return widen(state.playing)


@inline
def rivals_of(state: Record, seat: int) -> int:
    """One bit for each seat of another team that is `alive`."""
    return alive(state) & ~team_mask(state, seat)


@inline
def team_size(state: Record) -> int:
    """1 in a game without teams."""
    return popcount(team_mask(state, 0))


@inline
def next_among(seats: int, seat: int) -> int:
    """The next of `seats` (one bit each, and not none) after `seat`, cyclically."""
    later = seats >> (seat + 1) << (seat + 1)
    return lowest_bit(later if later else seats)


@inline
def next_seat(state: Record, seat: int) -> int:
    """The next seat after `seat` that is `alive`, cyclically. There must be one."""
    return next_among(alive(state), seat)


# Every game defines these.


@hook
def choices(state: Record, seat: int, out: Array) -> int:
    """List the actions that masks allow and that searches try.

    Args:
        state: The game's record.
        seat: An active seat.
        out: int16 [256], to fill from the start with legal actions.

    Returns:
        Their number, at least 1.
    """
    raise NotImplementedError


@hook
def is_legal(state: Record, seat: int, action: int) -> bool:
    """Check an action against the rules.

    Args:
        state: The game's record.
        seat: An active seat.
        action: From 0 to A - 1.

    Returns:
        Whether the seat may take it.
    """
    raise NotImplementedError


@hook
def play(state: Record, actions: Array) -> None:
    """Apply one step in place, and set `state.active` for the next.

    Args:
        state: The game's record.
        actions: int [P or more], with a legal action for each active seat.
    """
    raise NotImplementedError


@hook
def observe(view: Record, state: Record, seat: int, out: Array) -> None:
    """Write a seat's observation.

    Args:
        view: The record of the `View`, whose tags select the variant.
        state: The game's record.
        seat: Any seat, also one that is inactive or out.
        out: [view.size], the flattened observation. Write every element.
    """
    raise NotImplementedError


@hook
def evaluate(heuristic: Record, state: Record, seat: int) -> float:
    """The static evaluation of an unfinished game for a playing seat. 0 is even."""
    raise NotImplementedError


@hook
def key(state: Record) -> int:
    """Hash a state, for transposition tables.

    Args:
        state: The game's record.

    Returns:
        A 64-bit hash of everything that affects future play.
    """
    raise NotImplementedError


# A game may define these.


@hook
def start(state: Record, source: Record, stream: Record) -> None:
    """Begin a game from one of the setup's sources."""
    assign(state, source.state)


@hook
def forfeit(state: Record, seats: int) -> None:
    """Eliminate `seats` (one bit each). If the game goes on, some seat must be active."""
    place_last(state, seats)


@hook
def play_alone(state: Record, seat: int, action: int) -> None:
    """Take one of a seat's `choices` while all other seats stand still."""
    actions = scratch(MAX_SEATS, np.int64)
    actions[seat] = action
    play(state, actions)


@hook
def evaluate_action(heuristic: Record, state: Record, seat: int, action: int) -> float:
    """The score that `greedy` maximises: by default, the evaluation after the action."""
    after = clone(state)
    play_alone(after, seat, action)
    if after.playing >> seat & 1:
        return float(evaluate(heuristic, after, seat))
    return after.returns[seat] * WIN_SCORE


@hook
def preference(state: Record, seat: int, action: int) -> int:
    """Breaks ties between actions that evaluate the same: more is better."""
    return 0


@hook
def potential(state: Record, seat: int) -> float:
    """The potential function for reward shaping. Optional; by default 0.

    Args:
        state: The game's record.
        seat: A playing seat.

    Returns:
        The potential, higher where the seat stands better.
    """
    return 0.0


@hook
def decode(view: Record, state: Record, seat: int, action: int) -> int:
    """Convert an action from the view's action mode to absolute."""
    return action


@hook
def encode(view: Record, state: Record, seat: int, action: int) -> int:
    """The inverse of `decode`."""
    return action


@inline
def listed_choice(state: Record, seat: int, stream: Record) -> int:
    listed = scratch(MAX_CHOICES, np.int16)
    return widen(listed[randint(stream, choices(state, seat, listed))])


@hook
def random_choice(state: Record, seat: int, stream: Record) -> int:
    """One of `choices`, uniformly."""
    return listed_choice(state, seat, stream)


@hook
def mark_choices(view: Record, state: Record, seat: int, mask: Array) -> None:
    """Write `choices` as a mask in the view's action mode; all true for an inactive seat."""
    is_active = state.active >> seat & 1
    mask[:] = not is_active
    if is_active:
        listed = scratch(MAX_CHOICES, np.int16)
        for k in range(choices(state, seat, listed)):
            mask[encode(view, state, seat, widen(listed[k]))] = True


@hook
def refresh(view: Record, state: Record, movers: int, actions: Array, obs: Array) -> None:
    """Update `obs` [P, size] after `movers` took the absolute `actions` and nobody went out."""
    for seat in range(players_in(state)):
        observe(view, state, seat, obs[seat])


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
    """Play random opening moves, as fairly to all seats as the game allows."""
    for _ in range(rounds):
        if state.active:
            play_randomly(state, stream)

"""The per-game bookkeeping of an `Opposition`. Arrays are [N] unless said otherwise."""

from typing import NamedTuple

from tron_agents._core.seating import CALLER
from tron_env._core.rng import fork
from tron_env._jit import Array, Record, inline, kernel

_SEAT_SALT = -2
_OPPONENT_SALT = -3
_UNIT = 1 << 53
ACCEPTED, OUT_OF_RANGE, ENDED = range(3)


class Status(NamedTuple):
    """How each game stands for its learner."""

    seats: Array  # int8: one bit for each of its seats
    is_out: Array  # None of its seats is playing.
    ended: Array  # It is out, or the step limit has stopped the game.
    waiting: Array  # The game goes on, but none of its seats is active.


class Outcome(NamedTuple):
    """What a learner's step brought, each [N, P] and zero in the opponents' seats."""

    reward: Array
    terminated: Array
    truncated: Array


@inline
def _update_status(state: Record, origin: Record, i: int, status: Status) -> bool:
    """Returns whether the game waits."""
    own = status.seats[i]
    is_out = state.playing & own == 0
    has_ended = is_out | origin.stopped
    is_waiting: bool = (state.active & own == 0) & (not has_ended)
    status.is_out[i] = is_out
    status.ended[i] = has_ended
    status.waiting[i] = is_waiting
    return is_waiting


@inline
def _accumulate(total: Array, step: Array, agent_ids: Array, is_first: bool) -> None:
    """For the learner's seats. LLVM vectorises such a flat loop without branches."""
    keep = not is_first
    for k in range(len(total)):
        total[k] = keep * total[k] + (agent_ids[k] == CALLER) * step[k]


@kernel
def collect(
    states: Array,
    origins: Array,
    games: Array,
    agent_ids: Array,
    step: Outcome,
    total: Outcome,
    status: Status,
    is_first: bool,
) -> bool:
    """Add the `step` that `games` have just taken to the `total`. Return whether any now waits.

    `agent_ids` and the arrays of both outcomes are flattened.
    """
    _accumulate(total.reward, step.reward, agent_ids, is_first)
    _accumulate(total.terminated, step.terminated, agent_ids, is_first)
    _accumulate(total.truncated, step.truncated, agent_ids, is_first)
    any_waiting = False
    for i in range(len(games)):
        if games[i]:
            any_waiting |= _update_status(states[i], origins[i], i, status)
    return any_waiting


@inline
def _draw_opponent(stream: Record, seat: int, pool: Array, shares: Array) -> int:
    """By cumulative `shares`, CALLER first, for the whole game; or else from `pool` for a seat."""
    if not len(shares):
        return int(pool[0] + fork(stream, _OPPONENT_SALT, seat) % pool[1])
    point = fork(stream, _OPPONENT_SALT, 0) % _UNIT / _UNIT
    drawn = 0
    while shares[drawn] <= point:
        drawn += 1
    return CALLER + drawn


@kernel
def draw_seats(
    states: Array,
    streams: Array,
    origins: Array,
    games: Array,
    sides: Array,
    hides_opponents: bool,
    side: Array,
    agent_ids: Array,
    status: Status,
    pools: Array,
    shares: Array,
) -> bool:
    """Seat the learners and opponents of the new `games`. Return whether all those learners act.

    `pools` [N, 2] have the first agent id and the size of each game's pool.
    """
    all_active = True
    for i in range(len(games)):
        if games[i]:
            side[i] = fork(streams[i], _SEAT_SALT, 0) % len(sides)
            own = 0
            for seat in range(agent_ids.shape[1]):
                if sides[side[i], seat]:
                    agent_ids[i, seat] = CALLER
                else:
                    agent_ids[i, seat] = _draw_opponent(streams[i], seat, pools[i], shares)
                if agent_ids[i, seat] == CALLER:  # In self-play every seat is.
                    own |= 1 << seat
            status.seats[i] = own
            origins[i].hidden = ~own if hides_opponents else 0
            is_waiting = _update_status(states[i], origins[i], i, status)
            all_active &= not (is_waiting or status.ended[i])
    return all_active


@kernel
def submit_actions(
    ended: Array, pairs: Array, learners: Array, actions: Array, num_actions: int, joint: Array
) -> int:
    """Write the `learners`' `actions` into `joint` at their `pairs`, or return why not."""
    for k in range(len(learners)):
        if learners[k]:
            if not 0 <= actions[k] < num_actions:
                return OUT_OF_RANGE
            if ended[pairs[k, 0]]:
                return ENDED
            joint[pairs[k, 0], pairs[k, 1]] = actions[k]
    return ACCEPTED

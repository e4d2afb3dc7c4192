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

    is_out: Array  # None of its seats is playing.
    ended: Array  # It is out, or the step limit has stopped the game.
    waiting: Array  # The game goes on, but none of its seats is active.


class Outcome(NamedTuple):
    """What a learner's step brought, each [N, P] and zero in the opponents' seats."""

    reward: Array
    terminated: Array
    truncated: Array


@inline
def _update_status(state: Record, origin: Record, agent_ids: Array, i: int, status: Status) -> None:
    own = 0
    for seat in range(agent_ids.shape[1]):
        own |= (agent_ids[i, seat] == CALLER) << seat
    status.is_out[i] = not state.playing & own
    status.ended[i] = status.is_out[i] or origin.stopped
    status.waiting[i] = not (status.ended[i] or state.active & own)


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
    """Add the `step` that `games` have just taken to the `total`. Return whether any now waits."""
    any_waiting = False
    for i in range(len(games)):
        for seat in range(agent_ids.shape[1]):
            if is_first:
                total.reward[i, seat] = 0
                total.terminated[i, seat] = total.truncated[i, seat] = False
            if games[i] and agent_ids[i, seat] == CALLER:
                total.reward[i, seat] += step.reward[i, seat]
                total.terminated[i, seat] |= step.terminated[i, seat]
                total.truncated[i, seat] |= step.truncated[i, seat]
        if games[i]:
            _update_status(states[i], origins[i], agent_ids, i, status)
            any_waiting |= status.waiting[i]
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
            origins[i].hidden = 0
            for seat in range(agent_ids.shape[1]):
                if sides[side[i], seat]:
                    agent_ids[i, seat] = CALLER
                else:
                    agent_ids[i, seat] = _draw_opponent(streams[i], seat, pools[i], shares)
                    origins[i].hidden |= hides_opponents << seat
            _update_status(states[i], origins[i], agent_ids, i, status)
            all_active &= not (status.waiting[i] or status.ended[i])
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

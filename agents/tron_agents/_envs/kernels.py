"""The per-game bookkeeping of the single-agent environments. Arrays are [N] unless said otherwise.

`pairs` [N, 2] have each learner's game and seat.
"""

from tron_agents._core.seating import CALLER
from tron_env._core.rng import fork
from tron_env._jit import Array, Record, inline, kernel

_SEAT_SALT = -2
_OPPONENT_SALT = -3
ACCEPTED, OUT_OF_RANGE, ENDED = range(3)


@kernel
def submit_actions(
    ended: Array, pairs: Array, games: Array, actions: Array, num_actions: int, joint: Array
) -> int:
    """Write the learners' `actions` into `joint` [N, P], or return why they are refused."""
    for i in range(len(games)):
        if games[i]:
            if not 0 <= actions[i] < num_actions:
                return OUT_OF_RANGE
            if ended[i]:
                return ENDED
            joint[i, pairs[i, 1]] = actions[i]
    return ACCEPTED


@inline
def _update_status(state: Record, seat: int, i: int, terminated: Array, waiting: Array) -> bool:
    """A game waits while its learner is playing but not active."""
    terminated[i] = not state.playing >> seat & 1
    is_waiting: bool = (state.playing ^ state.active) >> seat & 1 > 0
    waiting[i] = is_waiting
    return is_waiting


@kernel
def collect(
    states: Array,
    pairs: Array,
    games: Array,
    step_reward: Array,
    reward: Array,
    terminated: Array,
    waiting: Array,
) -> bool:
    """Add `step_reward` [N, P] in the `games` that have just stepped. Return whether any waits."""
    any_waiting = False
    for i in range(len(games)):
        if games[i]:
            reward[i] += step_reward[i, pairs[i, 1]]
            any_waiting |= _update_status(states[i], pairs[i, 1], i, terminated, waiting)
    return any_waiting


@kernel
def draw_seats(
    states: Array,
    streams: Array,
    games: Array,
    fixed_seat: int,
    pools: Array,
    pairs: Array,
    agent_ids: Array,
    terminated: Array,
    waiting: Array,
) -> bool:
    """Seat the learners and opponents of the new `games`. Return whether all those learners act.

    A negative `fixed_seat` is drawn. `pools` [N, 2] have the first agent id and the pool size.
    """
    players = agent_ids.shape[1]
    all_active = True
    for i in range(len(games)):
        if games[i]:
            own = fork(streams[i], _SEAT_SALT, 0) % players if fixed_seat < 0 else fixed_seat
            pairs[i, 1] = own
            for seat in range(players):
                drawn = fork(streams[i], _OPPONENT_SALT, seat) % pools[i, 1]
                agent_ids[i, seat] = CALLER if seat == own else pools[i, 0] + drawn
            is_waiting = _update_status(states[i], own, i, terminated, waiting)
            all_active &= not (is_waiting or terminated[i])
    return all_active

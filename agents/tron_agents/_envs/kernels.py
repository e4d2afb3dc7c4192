"""The per-game bookkeeping of the single-agent environments. Arrays are [N] unless said otherwise.

They take the `playing` and `active` fields and not the records, so they compile once for all games.
"""

from tron_env._internal import Array, kernel

ACCEPTED, OUT_OF_RANGE, ENDED = range(3)


@kernel
def submit_actions(
    playing: Array, seats: Array, games: Array, actions: Array, num_actions: int, joint: Array
) -> int:
    """Write the learners' `actions` into `joint` [N, P], or return why they are refused."""
    for i in range(len(seats)):
        if games[i]:
            if not 0 <= actions[i] < num_actions:
                return OUT_OF_RANGE
            if not playing[i] >> seats[i] & 1:
                return ENDED
            joint[i, seats[i]] = actions[i]
    return ACCEPTED


@kernel
def collect(
    playing: Array,
    active: Array,
    seats: Array,
    step_reward: Array,
    reward: Array,
    terminated: Array,
    waiting: Array,
) -> bool:
    """Add `step_reward` [N, P] in the `waiting` games, and return whether any still waits.

    A game waits while its learner is playing but not active.
    """
    any_waiting = False
    for i in range(len(seats)):
        if waiting[i]:
            seat = seats[i]
            reward[i] += step_reward[i, seat]
            terminated[i] = not playing[i] >> seat & 1
            waiting[i] = not (terminated[i] or active[i] >> seat & 1)
            any_waiting |= waiting[i]
    return any_waiting

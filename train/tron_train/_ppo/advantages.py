"""Generalised advantage estimation over the steps of a `BatchEnv`."""

import numpy as np

from tron_env import InputError
from tron_env._internal import Array, check_array, check_float, kernel


def advantages(
    reward: Array,
    value: Array,
    active: Array,
    terminated: Array,
    gamma: float = 0.99,
    gae_lambda: float = 0.95,
) -> tuple[Array, Array]:
    """The advantage of each decision in T steps, and which of them are known: both [T, N, P].

    `reward[t]` and `terminated[t]` are what step t returned. `active[t]` and `value[t]` are from
    before it, and have one more row, [T + 1, N, P], from after the last step. Values are read only
    where a seat is active.

    A decision earns all rewards up to the seat's next decision or its end, discounted by `gamma`
    for each step of the game. If the steps stop while the seat is still waiting for either, its
    last decision is not known, and has advantage 0.
    """
    shape = np.shape(reward)
    if len(shape) != 3:
        raise InputError(f"reward must have shape [T, N, P], not {shape}")
    longer = (shape[0] + 1, *shape[1:])
    advantage, known = np.zeros(shape, np.float32), np.zeros(shape, bool)
    _sweep(
        check_array("reward", reward, shape, np.float32),
        check_array("value", value, longer, np.float32),
        check_array("active", active, longer, bool),
        check_array("terminated", terminated, shape, bool),
        check_float("gamma", gamma, 0, 1),
        check_float("gae_lambda", gae_lambda, 0, 1),
        advantage,
        known,
    )
    return advantage, known


@kernel
def _sweep(
    reward: Array,
    value: Array,
    active: Array,
    terminated: Array,
    gamma: float,
    gae_lambda: float,
    advantage: Array,
    known: Array,
) -> None:
    steps, games, seats = reward.shape
    for game in range(games):
        for seat in range(seats):
            # Going backwards, `target` is the lambda-return from just after step t.
            has_target, target = active[steps, game, seat], float(value[steps, game, seat])
            for t in range(steps - 1, -1, -1):
                if terminated[t, game, seat]:
                    has_target, target = True, 0.0
                target = reward[t, game, seat] + gamma * target
                if active[t, game, seat]:
                    gain = target - value[t, game, seat] if has_target else 0.0
                    advantage[t, game, seat], known[t, game, seat] = gain, has_target
                    has_target, target = True, value[t, game, seat] + gae_lambda * gain

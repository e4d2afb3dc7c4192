"""Generalised advantage estimation (GAE) over the steps of a `BatchEnv`."""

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
    """GAE for T steps of N games with P seats, where a seat need not act in every step.

    A decision earns all rewards up to the seat's next decision or the end of its episode,
    discounted by `gamma` for each step of the game.

    Args:
        reward: float [T, N, P]: what step t returned.
        value: float [T + 1, N, P]: the value estimates before step t, and after the last step.
            They are read only where a seat is active.
        active: bool [T + 1, N, P]: who acts in step t, and after the last step.
        terminated: bool [T, N, P]: what step t returned.
        gamma: The discount for each step.
        gae_lambda: GAE's lambda, for each decision.

    Returns:
        `advantage`, float32 [T, N, P], and `valid`, bool [T, N, P]: the entries to train on. A
            seat that did not act is not valid, nor is the last decision of a seat that is still
            waiting when the steps stop. Their advantage is 0.

    Raises:
        InputError: If a shape or dtype is wrong, or `gamma` or `gae_lambda` is outside [0, 1].
    """
    shape = np.shape(reward)
    if len(shape) != 3:
        raise InputError(f"reward must have shape [T, N, P], not {shape}")
    longer = (shape[0] + 1, *shape[1:])
    advantage = np.zeros(shape, np.float32)
    valid = np.zeros(shape, bool)
    _gae(
        check_array("reward", reward, shape, np.float32),
        check_array("value", value, longer, np.float32),
        check_array("active", active, longer, bool),
        check_array("terminated", terminated, shape, bool),
        check_float("gamma", gamma, 0, 1),
        check_float("gae_lambda", gae_lambda, 0, 1),
        advantage,
        valid,
    )
    return advantage, valid


@kernel
def _gae(
    reward: Array,
    value: Array,
    active: Array,
    terminated: Array,
    gamma: float,
    gae_lambda: float,
    advantage: Array,
    valid: Array,
) -> None:
    steps, games, seats = reward.shape
    for game in range(games):
        for seat in range(seats):
            # Going backwards, `target` is the lambda-return from just after step t.
            target = float(value[steps, game, seat])
            has_target = active[steps, game, seat]
            for t in range(steps - 1, -1, -1):
                if terminated[t, game, seat]:
                    target = 0.0
                    has_target = True
                target = reward[t, game, seat] + gamma * target
                if active[t, game, seat]:
                    estimate = target - value[t, game, seat] if has_target else 0.0
                    advantage[t, game, seat] = estimate
                    valid[t, game, seat] = has_target
                    target = value[t, game, seat] + gae_lambda * estimate
                    has_target = True

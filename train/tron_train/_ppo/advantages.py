"""Generalised advantage estimation (GAE) over the steps of a `BatchEnv`."""

import numpy as np

from tron_env import InputError
from tron_env._jit import Array, kernel
from tron_env._util.validate import check_array, check_float


def advantages(
    reward: Array,
    value: Array,
    active: Array,
    terminated: Array,
    gamma: float = 0.99,
    gae_lambda: float = 0.95,
    *,
    truncated: Array | None = None,
    final_value: Array | None = None,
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
        truncated: bool [T, N, P]: `step.truncated`, the episodes that step t cut off. Nothing of
            the next game reaches them, and they are not taken as ended with a value of 0.
        final_value: float [T, N, P]: where a seat is truncated, the value of its final
            observation, from which its return is bootstrapped. Without it, or where it is NaN,
            the seat's last decision is not valid, and the earlier ones bootstrap from its value.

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
    if truncated is None:
        if final_value is not None:
            raise InputError("final_value is for truncated episodes; give truncated too")
        truncated = np.zeros(shape, bool)
    if final_value is None:
        final_value = np.full(shape, np.nan)
    advantage = np.zeros(shape, np.float32)
    valid = np.zeros(shape, bool)
    _gae(
        check_array("reward", reward, shape, np.float32),
        check_array("value", value, longer, np.float32),
        check_array("active", active, longer, bool),
        check_array("terminated", terminated, shape, bool),
        check_array("truncated", truncated, shape, bool),
        check_array("final_value", final_value, shape, np.float32),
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
    truncated: Array,
    final_value: Array,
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
                elif truncated[t, game, seat]:
                    target = float(final_value[t, game, seat])
                    has_target = not np.isnan(target)
                target = reward[t, game, seat] + gamma * target
                if active[t, game, seat]:
                    estimate = target - value[t, game, seat] if has_target else 0.0
                    advantage[t, game, seat] = estimate
                    valid[t, game, seat] = has_target
                    target = value[t, game, seat] + gae_lambda * estimate
                    has_target = True

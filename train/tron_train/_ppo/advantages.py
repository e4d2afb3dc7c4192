"""Generalised advantage estimation (GAE) over the steps of a `BatchEnv`."""

from collections.abc import Sequence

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
    teams: Sequence[Sequence[int]] | None = None,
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
            observation, from which its return is bootstrapped. Without it, or where it is NaN as
            for a seat that waits, the seat's last value stands in.
        teams: `states.teams`. Where the steps stop or are truncated, a seat that has crashed or
            waits then takes the value of a partner who plays on.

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
    value = check_array("value", value, longer, np.float32)
    active = check_array("active", active, longer, bool)
    final_value = check_array("final_value", final_value, shape, np.float32)
    value[-1, ~active[-1]] = np.nan
    for team in _teams(teams, shape[2]):
        for values in (value[-1], final_value):
            of_team = np.fmax.reduce(values[..., team], axis=-1, keepdims=True)
            values[..., team] = np.where(np.isnan(values[..., team]), of_team, values[..., team])
    advantage = np.zeros(shape, np.float32)
    valid = np.zeros(shape, bool)
    _gae(
        check_array("reward", reward, shape, np.float32),
        value,
        active,
        check_array("terminated", terminated, shape, bool),
        check_array("truncated", truncated, shape, bool),
        final_value,
        check_float("gamma", gamma, 0, 1),
        check_float("gae_lambda", gae_lambda, 0, 1),
        advantage,
        valid,
    )
    return advantage, valid


def _teams(teams: Sequence[Sequence[int]] | None, players: int) -> list[list[int]]:
    """Those with more than one seat."""
    if teams is not None and sorted(seat for team in teams for seat in team) != [*range(players)]:
        raise InputError(f"teams must have each of the {players} seats once, as states.teams has")
    return [list(team) for team in teams or () if len(team) > 1]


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
            # Going backwards, the lambda-return from just after step t is `target`, plus
            # `own_weight` times the value of the seat's last decision.
            target = float(value[steps, game, seat])
            has_target = not np.isnan(target)
            own_weight = 0.0
            for t in range(steps - 1, -1, -1):
                if terminated[t, game, seat] or truncated[t, game, seat]:
                    target = 0.0 if terminated[t, game, seat] else final_value[t, game, seat]
                    has_target = True
                    own_weight = 0.0
                    if np.isnan(target):
                        target = 0.0
                        own_weight = 1.0
                target = reward[t, game, seat] + gamma * target
                own_weight *= gamma
                if active[t, game, seat]:
                    own = value[t, game, seat]
                    estimate = target + own_weight * own - own if has_target else 0.0
                    advantage[t, game, seat] = estimate
                    valid[t, game, seat] = has_target
                    target = own + gae_lambda * estimate
                    has_target = True
                    own_weight = 0.0

"""`Step`: the result of stepping a `BatchEnv`."""

from typing import NamedTuple

from tron_env._jit import Array


class Step(NamedTuple):
    """What `reset` and `step` return, for N games of P players with A actions.

    Attributes:
        observation: [N, P, ...] what each seat sees.
        action_mask: bool [N, P, A]; all true for a seat that waits or is out.
        active: bool [N, P]: who acts in the next step.
        reward: float32 [N, P]: the reward for this step.
        terminated: bool [N, P]: whose episode this step ended, by the rules of the game.
        done: bool [N]: which games this step ended or truncated.
        final_observation: [N, P, ...] the last observations of the games that are `done`, or None
            with neither `final_observation=True` nor `max_steps`.
        truncated: bool [N, P]: the seats that were still playing when this step reached
            `max_steps`.
    """

    observation: Array
    action_mask: Array
    active: Array
    reward: Array
    terminated: Array
    done: Array
    final_observation: Array | None
    truncated: Array

"""The keyword options of the frameworks' environments, as types, so that editors complete them."""

from collections.abc import Sequence

from tron_agents._registry.specs import Spec
from tron_env._core.options import EnvOptions

Pool = Spec | Sequence[Spec]


class SeatOptions(EnvOptions, total=False):
    """What the single-agent environments take, beside the options of every environment.

    Attributes:
        seat: The learner's seat. By default it is drawn for each game.
        illegal: Whether an illegal action will "lose" the game, which is the default, or "raise".
        mask_in_observation: Whether observations are dicts of `observation` and `action_mask`.
        max_episode_steps: Gymnasium's name for `max_steps`.
    """

    seat: int | None
    illegal: str
    mask_in_observation: bool
    max_episode_steps: int | None


class GymnasiumOptions(SeatOptions, total=False):
    """The options of the Gymnasium environments.

    Attributes:
        opponent: A spec or an agent, or a list from which each other seat draws in each game.
            By default "random".
    """

    opponent: Pool


class RLlibOptions(EnvOptions, total=False):
    """The options of the RLlib environment.

    Attributes:
        game: The name of a built-in or plug-in game.
        render_mode: "ansi", "rgb_array" or "human".
        illegal: Whether an illegal action will "lose" the game, which is the default, or "raise".
        mask_in_observation: Whether observations are dicts of `observations` and `action_mask`,
            as RLlib's `ActionMaskingTorchRLModule` takes them.
    """

    game: str
    render_mode: str | None
    illegal: str
    mask_in_observation: bool

"""The keyword options that functions pass on, as types, so that editors complete them."""

import os
from collections.abc import Callable, Sequence
from typing import Any, TypedDict

from numpy.typing import ArrayLike

Observation = str | Callable[[Any], ArrayLike]  # a name, or f(states) -> [N, P, ...]
RewardFunction = Callable[[Any, Any], ArrayLike]  # g(before, after) -> [N, P]


class GameOptions(TypedDict, total=False):
    """The built-in games' own options. A plug-in game adds those of its `setup`.

    Attributes:
        players: The number of seats. Tron takes 2 to 4.
        map: Tron: a file, a folder, "room:WxH", "open:WxH", "generated", a `Map`, or a list.
        starts: Tron: "map", "symmetric" or "random".
        pad_to: Tron: the (height, width) that smaller maps are padded to with walls.
        teams: Tron: 2, for seats 0 and 2 against 1 and 3.
        blitz: Yinsh: whether the first ring that is taken off wins.
        width: Paper hockey: the points across the rink, an odd number.
        height: Paper hockey: the points from goal to goal, an odd number.
    """

    players: int | None
    map: str | os.PathLike[str] | Sequence[Any] | Any
    starts: str | None
    pad_to: Sequence[int] | None
    teams: int | None
    blitz: bool
    width: int
    height: int


class EnvOptions(GameOptions, total=False):
    """The options that every environment takes, beside those of the game.

    Attributes:
        seed: Seeds the games until `reset` is given a seed.
        observation: One of the game's observations, by default its first, or your own function
            `f(states) -> [N, P, ...]`.
        radius: With the observation "ego": how far a seat sees, by default the whole map.
        actions: The action mode: "absolute", which is the default, or "relative".
        reward: Your own function `g(before, after) -> [N, P]`, in place of the game's rewards.
        max_steps: Truncates an episode after this many steps: those of the game, or those of the
            learner where agents play the other seats.
        shaping: The weight of potential-based reward shaping.
        shaping_gamma: The discount in that shaping, which should be the learner's own.
        draw_penalty: Subtracted from the reward of each seat that shares first place with a rival.
        threads: The threads that step a batch, and that built-in agents use to act on it.
    """

    seed: int | None
    observation: Observation | None
    radius: int | None
    actions: str | None
    reward: RewardFunction | None
    max_steps: int | None
    shaping: float
    shaping_gamma: float
    draw_penalty: float
    threads: int


class PettingZooOptions(EnvOptions, total=False):
    """The options of `env` and `parallel_env`.

    Attributes:
        render_mode: "ansi", "rgb_array", or "human", which draws in the terminal.
        illegal: Whether an illegal action will "lose" the game, which is the default, or "raise".
        mask_in_observation: Whether observations are dicts of `observation` and `action_mask`.
            The infos then have no mask.
        keep_dead: Whether agents that are out stay, inactive, and terminate only with the game.
    """

    render_mode: str | None
    illegal: str
    mask_in_observation: bool
    keep_dead: bool
